"""Council as it is built and installed."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZipFile

import anyio
import httpx
import pytest
from mcp import Client, StdioServerParameters
from pathspec import GitIgnoreSpec

from councilsite import __version__
from tests.councilsite.conftest import environment
from tests.councilsite.mcp.conftest import Agent
from tests.councilsite.test_serve import read_until

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
PACKAGES = (
    "audit/",
    "billing/",
    "decisions/",
    "councillib/",
    "councilsite/",
    "councilors/",
    "discussions/",
    "settings_app/",
    "tool_servers/",
)
RESOURCES = ("templates/", "council/", "skills/")
OWNER = ("--noinput", "--username=owner", "--email=owner@example.com")
STRAYS = (
    ".env",
    "notes.txt",
    "output/council.md",
    "council/.env",
    "council/private/ABOUT.md",
    "council/critic/.env.local",
    "councilsite/.env",
    "councilsite/council.sqlite3",
    "councilsite/static/council.css.orig",
    "skills/model-council/.env",
    "templates/.env",
    "templates/.draft.html",
)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the working tree's files, with strays lying about in it."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=owner", "-c", "user.email=owner@example.com"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *step, cwd=folder)
    for name in STRAYS:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("private")
    return folder


@pytest.fixture(scope="module")
def shipped(checkout):
    names = run("git", "ls-files", cwd=checkout).splitlines()
    return {name for name in names if name.startswith(PACKAGES + RESOURCES)}


def build(checkout, folder, *options):
    run(UV, "build", "--python", sys.executable, "--out-dir", folder, *options, checkout)
    return next(folder.glob("*.whl"))


def install(folder, *requirement):
    run(UV, "venv", "--python", sys.executable, folder)
    run(UV, "pip", "install", "--python", folder / "bin" / "python", *requirement)
    return next(folder.glob("lib/*/site-packages"))


def test_the_patterns_cover_every_file_of_the_product():
    """A new kind of template or static file would work in a checkout, and be missing installed."""
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    patterns = GitIgnoreSpec.from_lines(build["include"])
    files = [path for folder in (*PACKAGES, "templates") for path in (ROOT / folder).rglob("*.*")]
    names = [str(path.relative_to(ROOT)) for path in files if path.suffix not in ("", ".pyc")]
    assert [name for name in names if not patterns.match_file(name)] == []


def test_every_package_is_in_every_list_of_them():
    """One that is left out works in a checkout, and is unchecked or missing from an image."""
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    compiled = re.search("compileall -q (.*)", (ROOT / "Makefile").read_text())[1]
    admitted = (ROOT / "deploy/Dockerfile.dockerignore").read_text()
    lists = {
        "these tests": [name.rstrip("/") for name in PACKAGES],
        "mypy": tools["mypy"]["files"],
        "import-linter": tools["importlinter"]["root_packages"],
        "layers": tools["importlinter"]["contracts"][0]["layers"],
        "compileall": compiled.split(),
        "the image": re.findall("^!(.*)", admitted, re.MULTILINE),
    }
    packages = {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"tests"}
    missing = {name: packages - set(listed) for name, listed in lists.items()}
    assert missing == {name: set() for name in lists}


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--wheel", "--sdist"]], ids=["through sdist", "direct"])
def test_the_archives_hold_the_product_and_nothing_else(checkout, shipped, tmp_path, options):
    with ZipFile(build(checkout, tmp_path, *options)) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == {f"councilsite/{n}" if n.startswith(RESOURCES) else n for n in shipped}
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert names == shipped | {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}


@pytest.mark.slow
def test_an_editable_install_copies_nothing(checkout, tmp_path):
    packages = install(tmp_path / "venv", "--no-deps", "--editable", checkout)
    assert (packages / "_council.pth").read_text() == str(checkout)
    assert not (packages / "councilsite").exists()


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_every_way_in_works_once_installed(checkout, tmp_path, loopback, origin):
    source = build(checkout, tmp_path) if origin == "wheel" else f"git+{checkout.as_uri()}"
    packages = install(tmp_path / "venv", source)
    before = contents(packages)
    council = str(tmp_path / "venv" / "bin" / "council")
    env = environment(**loopback.environment("openai"))
    env.pop("PYTHONPATH", None)

    assert run(council, "--version", env=env) == f"council {__version__}\n"
    assert "The Strategist" in run(council, "discuss", "By command?", "--format=html", env=env)
    assert "By command?" in next(Path("output").glob("*.html")).read_text()
    assert anyio.run(convene_over_mcp, council, env)["status"] == "complete"
    with subprocess.Popen(
        [council, "serve", "--port=0"],
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            port = urlsplit(read_until(server, r"(http://\S+token=\S+)")).port
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as site:
                check_page(site, "/accounts/sign-in/")
                run(council, "createsuperuser", *OWNER, env=env)
                convene_over_api(site, run(council, "token", "create", env=env), loopback)
        finally:
            server.terminate()

    history = json.loads(run(council, "history", "--json", env=env))
    assert [each["topic"] for each in history] == ["By API?", "By MCP?", "By command?"]
    assert {each["status"] for each in history} == {"complete"}
    assert contents(packages) == before


async def convene_over_mcp(council, env):
    async with Client(StdioServerParameters(command=council, args=["mcp"], env=env)) as client:
        return await Agent(client).call("convene", topic="By MCP?", mode="verdict")


def check_page(site, path):
    assets = re.findall(r'"(/static/[^"]+)"', site.get(path).raise_for_status().text)
    assert {site.get(asset).status_code for asset in assets} == {200}


def convene_over_api(site, printed_token, loopback):
    site.headers["Authorization"] = f"Bearer {printed_token.splitlines()[-1]}"
    started = site.post("/api/v1/discussions", json={"topic": "By API?"}).raise_for_status()
    address = f"/api/v1/discussions/{started.json()['id']}"
    loopback.wait_for(lambda: site.get(address).json()["status"] == "complete", timeout=120)


def contents(folder):
    """Python's own cache of bytecode aside."""
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in files if path.is_file()}
