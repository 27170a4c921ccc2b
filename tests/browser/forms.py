"""Tries a form in each way that people and networks mishandle one. To add yours:

    class TestTokens(FormChecks):
        cases = [FormCase("new token", "/accounts/tokens/", "Create token", "Your new token",
                          count="SELECT count(*) FROM accounts_apitoken", fields={"Name": "{n}"})]

Each test has a word and a number of its own, for `{n}` and `{number}` in the case's texts.
"""

import re
import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from django.urls import resolve
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import expect

from councilsite.home import DATABASE_FILE
from tests.browser.steps import press

LEAVE = "() => !window.left || setTimeout(() => history.back())"
ARRIVED = "() => !window.left && document.readyState === 'complete'"


@dataclass
class FormCase:
    name: str
    path: str
    # Its accessible name.
    button: str
    # Text that the page has once it worked.
    shows: str
    # A number that changes by one each time the form acts: SQL, or a function of the site.
    count: str | Callable
    # Label → text to type. A label that starts with # or [ is a selector.
    fields: dict = field(default_factory=dict)
    user: str | None = "owner"
    # Given the site and the word, it makes what the form needs, and returns more values for `{}`.
    prepare: Callable = lambda site, n: None
    # Given the page and those values, it opens the menu or dialog that holds the form.
    reveal: Callable = lambda page, values: None
    # Whether the form is still there after it worked, to be sent with other text.
    repeatable: bool = False
    # Whether the same from a second tab is a new request, though the form is not repeatable.
    additive: bool = False
    # Whether it changes a record, which a second tab must then not overwrite unawares.
    edits: bool = False
    # The name of the route that it is sent to, if that is not its page's.
    posts_to: str = ""

    @property
    def route(self):
        return self.posts_to or route_of(self.path.format_map(defaultdict(int)))


def route_of(address):
    return resolve(urlsplit(address).path).view_name


def query(site, sql, *parameters):
    with closing(sqlite3.connect(site.home / DATABASE_FILE, timeout=30)) as database, database:
        return database.execute(sql, parameters).fetchall()


def new_word():
    return f"n{secrets.token_hex(4)}"


def new_values():
    return {"n": new_word(), "number": 100 + secrets.randbelow(10**7)}


def action(name, key="pk"):
    """Chooses a row and an action in one of the admin's lists."""

    def choose(page, values):
        page.locator(f"[name=_selected_action][value='{values[key]}']").check()
        page.locator("select[name=action]").select_option(name)

    return choose


def confirmed(choose):
    """Goes on to the page on which the action asks for confirmation."""

    def reveal(page, values):
        if page.locator("select[name=action]").count():
            choose(page, values)
            with page.expect_navigation():
                press(page, "Go")

    return reveal


def trouble(page):
    return page.locator("#trouble")


def go_back(page):
    """Playwright's own waits for a load, which a page from the back-forward cache never has."""
    page.evaluate("window.left = true; addEventListener('popstate', () => (window.left = false))")
    # Not `evaluate`, which waits for ever if that cache freezes the page before it has answered.
    with suppress(BrowserError):
        page.wait_for_function(LEAVE, timeout=3000)
    for _ in range(60):
        with suppress(BrowserError):
            page.wait_for_function(ARRIVED, polling=50, timeout=500)
            return
    pytest.fail("Back led nowhere.")


class HeldSocket:
    """Keeps the news from a live page, which would take away a button whose work is done."""

    def __init__(self):
        self.held = []

    def connect(self, socket):
        def relay(message):
            socket.send(message) if self.held is None else self.held.append((socket, message))

        server = socket.connect_to_server()
        server.on_message(relay)
        server.on_close(lambda code, reason: None)

    def release(self):
        # More may arrive while these are being sent.
        for socket, message in self.held:
            socket.send(message)
        self.held = None


class OpenForm:
    def __init__(self, case, site, page, values):
        self.case, self.site, self.page, self.values = case, site, page, values
        self.before = self._count()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(case.path.format(**values))
        self.fill()

    @property
    def button(self):
        name = self.case.button.format(**self.values)
        return self.page.get_by_role("button", name=name, exact=True).first

    @property
    def times_done(self):
        return abs(self._count() - self.before)

    def _count(self):
        if callable(self.case.count):
            return self.case.count(self.site)
        return query(self.site, self.case.count.format(**self.values))[0][0]

    def _fields(self):
        for label, text in self.case.fields.items():
            label = label.format(**self.values)
            named = re.compile(rf"^{re.escape(label)}:? ?$")
            found = self.page.locator(label) if label[0] in "#[" else self.page.get_by_label(named)
            yield found, text.format(**self.values)

    def fill(self):
        self.case.reveal(self.page, self.values)
        for found, text in self._fields():
            found.fill(text)

    def expect_result(self):
        expect(self.page.locator("body")).to_contain_text(self.case.shows.format(**self.values))
        expect(trouble(self.page)).to_have_count(0)
        self.page.wait_for_load_state()

    def expect_trouble(self, words):
        expect(trouble(self.page)).to_contain_text(words)
        expect(trouble(self.page)).to_be_in_viewport(ratio=1)
        for found, text in self._fields():
            expect(found).to_have_value(text)
        # Spares the half second in which buttons ignore a second tap.
        self.page.evaluate("document.documentElement.classList.remove('just-sent')")
        # This fails if anything, such as a dialog's backdrop, lies over it.
        trouble(self.page).get_by_role("button", name="Dismiss").click()

    def press(self, clicks=1):
        with self.page.expect_response(lambda got: "x-council-key" in got.request.headers) as got:
            self.button.click(click_count=clicks)
        assert route_of(got.value.url) == self.case.route
        return got.value

    def send(self, clicks=1):
        self.press(clicks)
        self.expect_result()

    def send_offline(self):
        self.page.context.set_offline(True)
        self.button.click()
        self.expect_trouble("did not answer")
        self.page.context.set_offline(False)
        self.fill()

    def send_signed_out(self):
        context, user = self.page.context, self.case.user
        kept = [cookie for cookie in context.cookies() if cookie["name"] != "csrftoken"]
        context.clear_cookies()
        if not user:
            context.add_cookies(kept)
        self.button.click()
        self.expect_trouble(re.compile("sign-in has ended|has expired"))
        stored = self.page.evaluate("JSON.stringify([localStorage, sessionStorage, history.state])")
        assert self.values["n"] not in stored
        context.add_cookies(kept)
        # As signing in again in another tab would, this brings a new CSRF cookie.
        context.request.get("/accounts/signed-in/")
        self.fill()

    def try_going_back(self):
        """Back repeats nothing, and leaves a form that works."""
        done = self.times_done
        if self.page.evaluate("history.length") == 2:
            self.page.goto("/accounts/signed-in/")
        go_back(self.page)
        assert self.times_done == done
        if self.case.repeatable:
            self.values |= new_values()
            self.before = self._count()
            if not self.button.is_visible():
                go_back(self.page)
            self.fill()
            self.send()
            assert self.times_done == 1


class FormChecks:
    """Each test holds several trials, since opening a form costs more than trying it."""

    cases = ()

    def pytest_generate_tests(self, metafunc):
        metafunc.parametrize("case", self.cases, ids=lambda case: case.name)

    @pytest.fixture
    def open_form(self, case, site, signed_in_page, console_errors):
        def open_form(socket=None, **options):
            values = new_values()
            values |= case.prepare(site, values["n"]) or {}
            user = case.user and case.user.format(**values)
            page = signed_in_page(user, **options)
            if socket:
                page.route_web_socket("**/live/", socket.connect)
            return OpenForm(case, site, page, values)

        yield open_form
        expected = ("Failed to load resource", "htmx:", "Response Status Error", "WebSocket")
        console_errors[:] = [said for said in console_errors if not said.startswith(expected)]

    def test_a_cut_network_an_expired_sign_in_a_double_click_and_a_reload(self, open_form):
        form = open_form()
        form.send_offline()
        assert form.times_done == 0
        form.send_signed_out()
        assert form.times_done == 0
        form.send(clicks=2)
        assert form.page.reload().request.method == "GET"
        assert form.times_done == 1

    def test_a_resend_after_a_lost_answer_and_back_without_the_cache(self, open_form):
        socket = HeldSocket()
        form = open_form(socket)

        def lose_the_answer(route):
            if "x-council-key" not in route.request.headers:
                return route.continue_()
            cookies = form.page.context.cookies()
            route.fetch()
            form.page.context.clear_cookies()
            form.page.context.add_cookies(cookies)
            return route.abort()

        form.page.route("**/*", lose_the_answer)
        form.button.click()
        form.expect_trouble("did not answer")
        form.page.unroute("**/*")
        form.fill()
        form.press()
        socket.release()
        form.expect_result()
        assert form.times_done == 1
        form.try_going_back()

    def test_a_second_tab_and_back_with_the_cache(self, open_form, case):
        first = open_form(back_forward_cache=True)
        tab = first.page.context.new_page()
        # A live page would hear what the first did, and take its own button away.
        tab.route_web_socket("**/live/", lambda socket: None)
        values = first.values | (new_values() if case.edits else {})
        second = OpenForm(case, first.site, tab, values)
        first.send()
        assert second.press().status < 500
        if not (case.repeatable or case.additive):
            assert first.times_done == 1
        if case.edits:
            expect(tab.locator("body")).to_contain_text(re.compile("changed after|Use the edit"))
        tab.close()
        first.try_going_back()
