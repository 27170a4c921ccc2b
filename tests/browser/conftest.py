"""Real Chromium, against a real `council serve` and the loopback provider.

`visit("member", "/path")` gives a signed-in page. Any console error in it fails the test.
"""

import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.shell import site_with_shell

PATIENCE_MS = 30_000
# As in Chrome, whose back-forward cache takes even a page that is marked no-store.
CACHE_ALL = (
    "--enable-features="
    "CacheControlNoStoreEnterBackForwardCache:level/restore-unless-http-only-cookie-change"
)
# Chromium reads one such list, so this repeats what matters of Playwright's.
DISABLED = (
    "DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding,LensOverlay,MediaRouter,Translate,"
    "OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect,"
    # Each new window would start three more renderers, for its address bar and as a spare.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,"
    "InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess"
)
ARGUMENTS = ["--disable-background-networking", "--disable-gpu", f"--disable-features={DISABLED}"]
expect.set_options(timeout=PATIENCE_MS)


def pytest_itemcollected(item):
    if "launch" not in item.fixturenames:
        return
    item.add_marker(pytest.mark.slow)
    # Playwright does not survive an exception from a signal, so a test that hangs ends its worker.
    item.add_marker(pytest.mark.timeout(method="thread"))


# Playwright keeps an event loop running in this thread, which other packages' tests must not meet.
@pytest.fixture(scope="package")
def launch():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists():
            refuse = pytest.fail if os.environ.get("CI") else pytest.skip
            refuse("Chromium is not installed. Install it, or run `playwright install chromium`.")

        @cache
        def launch(back_forward_cache):
            return playwright.chromium.launch(
                executable_path=path,
                args=[*ARGUMENTS, *([CACHE_ALL] * back_forward_cache)],
                ignore_default_args=["--disable-back-forward-cache"] if back_forward_cache else [],
            )

        yield launch


@pytest.fixture(scope="package")
def browser(launch):
    return launch(False)


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory, loopback_server):
    variables = loopback_server.environment("anthropic", "openai")
    # Settings looks for keys in the home folder, and for the built-in model in the hub's cache.
    variables["HOME"] = variables["HF_HOME"] = str(tmp_path_factory.mktemp("user"))
    home = tmp_path_factory.mktemp("site")
    with site_with_shell(home, variables, "owner", "member", "stranger") as site:
        yield site


@pytest.fixture
def site(browser, shared_site, loopback):
    return shared_site


@pytest.fixture
def console_errors():
    errors = []
    yield errors
    assert not errors


@pytest.fixture
def new_page(launch, console_errors):
    contexts = []

    def new_page(back_forward_cache=False, **options):
        context = launch(back_forward_cache).new_context(**options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: console_errors.append(str(error)))
        page.on("console", lambda said: said.type == "error" and console_errors.append(said.text))
        return page

    yield new_page
    for context in contexts:
        context.close()


@pytest.fixture
def signed_in_page(site, new_page):
    """A blank page, with nobody's cookie if the name is None."""

    def signed_in_page(name, **options):
        page = new_page(base_url=site.url, **options)
        if name:
            cookie = {"name": "council_session", "value": site.cookies[name], "url": site.url}
            page.context.add_cookies([cookie])
        return page

    return signed_in_page


@pytest.fixture
def visit(signed_in_page):
    def visit(name, path="/", **options):
        page = signed_in_page(name, **options)
        page.goto(path)
        return page

    return visit
