from html import escape

from hypothesis import given
from hypothesis import strategies as st

from discussions.live import stream as module
from discussions.live.stream import Stream
from discussions.transcript.bounds import LONGEST_TEXT
from discussions.transcript.markup import most_html, render_markdown

TEXT = """# Plan

A **bold** start, for $740 of $5 million.

1. First

   Still the first.
2. Second

````python
def f():

```
    return 1
````

| a | b |
|---|---|
| <img src=x onerror=alert(1)> | 2 |

$$
a
- b
$$

The end.
"""


class Page:
    """Applies updates as the browser's script does."""

    blocks = open = tail = ""

    def apply(self, update):
        if update and "open" in update:
            self.blocks = ("" if update.get("reset") else self.blocks) + update["blocks"]
            self.open, self.tail = update["open"], ""
        self.tail += update["tail"] if update else ""

    @property
    def shown(self):
        return self.blocks + self.open + escape(self.tail)


@given(st.lists(st.integers(0, len(TEXT))))
def test_any_chunking_ends_as_the_whole_text_would_and_a_late_page_agrees(cuts):
    stream, page = Stream(), Page()
    for end in [*sorted(cuts), len(TEXT)]:
        page.apply(stream.advance(TEXT[:end]))
        late = Page()
        late.apply(stream.whole())
        assert late.shown == page.shown
    assert page.shown == render_markdown(TEXT)


def test_text_that_starts_again_replaces_what_was_shown():
    stream, page = Stream(), Page()
    for text in ("One.\n\nTwo.\nThr", "Other"):
        page.apply(stream.advance(text))
    assert page.shown == "Other"


def test_rendering_grows_with_the_text_and_no_faster(monkeypatch):
    rendered = []
    monkeypatch.setattr(module, "render_markdown", lambda text, **_: rendered.append(text) or text)
    for text, most in (
        ("A short paragraph.\n\n" * 1000, 1),
        ("```\n" + "a line of code\n" * 4000, 7),
        (("a\n" * 700 + "\n") * 10, 20),
    ):
        rendered.clear()
        stream = Stream()
        for end in range(0, len(text), 5):
            stream.advance(text[:end])
        assert 0 < sum(map(len, rendered)) <= most * len(text)


def test_past_the_bounds_of_a_turn_the_rest_is_a_plain_tail():
    for text in ("Words.\n\n" * (LONGEST_TEXT // 7), "|a|b|\n|-|-:|\n|1|\n\n" * 4000):
        update = Stream().advance(text)
        html = update.get("blocks", "") + update.get("open", "")
        assert len(html) < most_html(len(text))
        assert text.endswith(update["tail"])
        assert len(update["tail"]) > 1000
