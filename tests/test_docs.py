"""The commands that the docs show work, and their links lead somewhere."""

import io
import os
import re
import shlex
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from django.core.management import get_commands, load_command_class
from markdown_it import MarkdownIt

from councilors.services import draft
from councilsite.cli import main
from tests import commands_page

ROOT = Path(__file__).parents[1]
SKILLS = sorted(ROOT.glob("skills/*/SKILL.md"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A line, its continuations, and any here-document.
STATEMENT = re.compile(
    r"^(?P<line>(?:.*\\\n)*.+?)(?: <<'(?P<mark>\w+)'\n(?P<input>(?s:.*?))^(?P=mark))?$", re.M
)
ENTRY_POINT = re.compile(r"\s*(?:\w+=\S+ |\w+=\$\()*(?:\S*\bcouncil|(?:\S*python )?\S*manage\.py) ")
FILE_COMMANDS = ("mkdir ", "cp ", "cat > ")
NEVER_ENDING = {"serve", "runserver", "worker", "mcp"}
DRAFT = {"description": "Calm.", "interests": [], "prompt": "You ask what is up to us. " * 3}


def name_of(path):
    return str(path.relative_to(ROOT))


def tokens(path):
    return MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))


def statements(path):
    for token in tokens(path):
        if token.type == "fence" and token.info in ("sh", "bash"):
            yield from STATEMENT.finditer(token.content)


def arguments_of(statement):
    """What follows `council`, up to any pipe or redirection. None for another program."""
    line = statement["line"].replace("\\\n", " ")
    if not (start := ENTRY_POINT.match(line)):
        return None
    lexer = shlex.shlex(line[start.end() :], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    for word in lexer:
        if word and not word.strip(lexer.punctuation_chars):
            break
        words.append(os.path.expanduser(word))  # noqa: PTH111
    return words


def parse(name, *rest):
    if name.startswith("-") or name == "help" or "--help" in rest:
        return
    load_command_class(get_commands()[name], name).create_parser("council", name).parse_args(rest)


@pytest.fixture
def council(transactional_db, monkeypatch):
    """Runs the entry point in this process, where Django is already set up."""
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
    monkeypatch.setattr("django.setup", lambda: None)
    monkeypatch.setattr("gc.freeze", lambda: None)

    def run(arguments, text):
        monkeypatch.setattr("sys.argv", ["council", *arguments])
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        main()

    return run


@pytest.mark.parametrize("path", [ROOT / "README.md", *SKILLS], ids=name_of)
def test_the_commands_run_in_order(path, council, loopback, monkeypatch, tmp_path, capsys):
    """Servers, and commands that would fetch a link, are only parsed, by the next test."""
    monkeypatch.setenv("HOME", str(tmp_path))
    loopback.use("anthropic")
    loopback.script = lambda call: DRAFT if call.system == draft.SYSTEM else None
    Path("notes.md").write_text("Some things are up to us, and some are not.\n")
    # That file is also the uncommitted work for `--diff`.
    subprocess.run(["git", "init", "--quiet"], check=True)
    for statement in statements(path):
        arguments = arguments_of(statement)
        if statement[0].startswith(FILE_COMMANDS):
            subprocess.run(["sh", "-ec", statement[0]], check=True)
        elif arguments and arguments[0] not in NEVER_ENDING and "://" not in statement[0]:
            council(arguments, statement["input"] or "")
    assert loopback.calls
    assert loopback.keys["anthropic"] not in "".join(capsys.readouterr())


@pytest.mark.parametrize("path", PAGES + SKILLS, ids=name_of)
def test_every_command_has_the_options_shown(path):
    for arguments in filter(None, map(arguments_of, statements(path))):
        parse(*("1" if word == "ID" else word for word in arguments))


def test_the_commands_page_is_current():
    assert commands_page.PAGE.read_text(encoding="utf-8") == commands_page.page(), "run `make docs`"


@pytest.mark.parametrize("path", PAGES, ids=name_of)
def test_relative_links_resolve(path):
    inline = [child for token in tokens(path) for child in token.children or ()]
    links = [urlsplit(link) for t in inline if (link := t.attrGet("href") or t.attrGet("src"))]
    assert [link.geturl() for link in links if not link.scheme and is_broken(path, link)] == []


def is_broken(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return not target.exists() or (link.fragment and link.fragment not in anchors(target))


def anchors(path):
    found = tokens(path)
    titles = [found[n + 1].content for n, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("path", SKILLS, ids=name_of)
def test_a_skill_has_the_frontmatter_that_agents_read(path):
    before, frontmatter, _ = path.read_text(encoding="utf-8").split("---\n", 2)
    fields = yaml.safe_load(frontmatter)
    assert (before, fields["name"]) == ("", path.parent.name)
    assert 0 < len(fields["description"]) <= 1024
