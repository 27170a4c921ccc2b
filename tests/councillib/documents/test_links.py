import textwrap
import threading

import pytest

from councillib.documents import limits
from councillib.documents.links import links_in, read_links
from councillib.errors import CouncilError
from tests import documents
from tests.website import website

LINK = "https://example.com/a"


@pytest.mark.parametrize(
    "form",
    [
        *("See {}.", "({})", "<{}>", "[text]({})", "[{0}]({0})", '[text]({} "title")', "**{}**,"),
        *("'{}'?", "“{}”", "请看{}。然后", "`{}`", "[{}]", "{0} and {0}", "(see {}).", "{}…"),
    ],
)
def test_punctuation_is_not_part_of_a_link(form):
    assert links_in(form.format(LINK)) == [LINK]


@pytest.mark.parametrize("link", [f"{LINK}_(b)", f"{LINK}?b[]=1&c=2#d", "http://[::1]:80/é"])
def test_a_links_own_punctuation_is_kept(link):
    assert links_in(f"[text]({link}), or {link}.") == [link]


def test_code_and_bare_schemes_are_not_links():
    assert links_in(f"Is https://. safe?\n```\nget('{LINK}/code')\n```\n{LINK}") == [LINK]


DIFF = f"--- a/a.md\n+++ b/a.md\n@@ -1,3 +1,3 @@ {LINK}/0\n {LINK}/1\n\n-{LINK}/2\n+{LINK}/3\n"


@pytest.mark.parametrize(
    "diff",
    [
        DIFF,
        DIFF * 2,
        DIFF.replace("\n", "\r\n"),
        DIFF.replace("\n ", "\n"),
        DIFF.replace(",3", ",1"),
        textwrap.indent(DIFF, "    "),
        textwrap.indent(DIFF, "> "),
        f"```diff\n{DIFF}```\n",
        f"commit {'a' * 40}\n\n    Closes {LINK}/4\n\n{DIFF}",
    ],
)
def test_links_in_a_diff_are_not_links(diff):
    assert links_in(f"Does {LINK} allow this?\n{diff}") == [LINK]


def test_a_link_after_a_diff_is_one():
    assert links_in(f"{DIFF}\nSee {LINK}") == [LINK]


def test_links_are_bounded_together(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_TEXT", 15)
    with website() as site:
        urls = [site.page(f"/{number}", b"ten chars.", "text/plain") for number in range(2)]
        with pytest.raises(CouncilError, match="MB of text"):
            read_links(urls, allow_private=True)


def test_links_are_fetched_together_and_failures_are_kept_apart():
    with website() as site:
        urls = [
            site.page("/page", documents.web_page("Dues rose.").encode(), "text/html"),
            site.page("/paper", documents.pdf([["Dues fell."]]), "application/octet-stream"),
            site.page("/costs", b"a,b\n1,2\n", "application/vnd.ms-excel"),
            site.page("/app", b"<html><body><script>go()</script></body></html>", "text/html"),
            f"{site.url}/missing",
        ]
        site.before_answering = threading.Barrier(len(urls), timeout=10).wait
        reading = read_links([*urls, f"{urls[0]}#part"], allow_private=True)
    page, paper, costs = reading.sources
    assert [(each.name, each.kind) for each in reading.sources] == [(u, "link") for u in urls[:3]]
    assert "Dues rose." in page.text
    assert "Sign in" not in page.text
    assert "Dues fell." in paper.text
    assert costs.text == "a,b\n1,2\n"
    assert reading.notices == [f"{urls[0]} was read without its menus.", *reading.failures]
    assert "has no text" in reading.failures[0]
    assert "answered 404" in reading.failures[1]


def test_too_many_links_are_refused(dead_url):
    with pytest.raises(CouncilError, match="limit is 20"):
        read_links([f"{dead_url}/{number}" for number in range(21)], allow_private=False)
