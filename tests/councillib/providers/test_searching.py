from decimal import Decimal

from councillib.providers.adapters.common import links
from councillib.providers.contract import WebResult
from councillib.providers.defaults import MOST_SEARCHES
from tests.councillib.providers.asking import protocols
from tests.loopback import Answer
from tests.loopback.wires import event, gemini

A, B = "https://example.org/a", "https://example.org/b"
FOUND = [(A, "A", "It rained."), (B, "B")]
SEARCHERS = protocols("anthropic", "openai", "google")


@SEARCHERS
def test_a_search_is_reported_and_charged(backend, loopback):
    loopback.queue(Answer("Found.", web_results=FOUND * 2))
    reply = backend.ask(web_search=True)
    assert reply.web_queries == ("a search",)
    assert [(page.url, page.title) for page in reply.web_results] == [(A, "A"), (B, "B")]
    assert reply.usage.web_searches == 1
    assert reply.usage.cost >= Decimal("0.01")


@SEARCHERS
def test_a_citation_keeps_its_url_in_the_text(backend, loopback):
    loopback.queue(Answer("Found.", web_results=FOUND))
    assert f"]({A})" in backend.ask(web_search=True).message.text


@protocols("anthropic")
def test_a_link_stays_out_of_the_quotation_that_it_supports(backend, loopback):
    body = ""
    for index, (text, cited) in enumerate([('It said "', []), ("rain", [A]), ('". So.', [])]):
        block = {"type": "text", "text": "", "citations": [{"url": url} for url in cited]}
        body += event("content_block_start", index=index, content_block=block)
        body += event("content_block_delta", index=index, delta={"text": text})
        body += event("content_block_stop", index=index)
    loopback.queue(Answer(body=body + event("message_stop")))
    assert backend.ask().message.text == f'It said "rain". ([example.org]({A})) So.'


@protocols("anthropic", "openai")
def test_a_result_carries_what_was_quoted_from_it(backend, loopback):
    loopback.queue(Answer("Found.", web_results=[*FOUND, (A, "A", "Then it snowed.")]))
    page = backend.ask(web_search=True).web_results[0]
    assert page == WebResult(A, "A", "It rained.\n\nThen it snowed.")


@protocols("google")
def test_googles_conditions_come_with_its_results(backend, loopback):
    loopback.queue(Answer("Found.", web_results=FOUND))
    reply = backend.ask(web_search=True)
    assert reply.search_suggestions == gemini.SUGGESTIONS
    assert [page.may_fetch for page in reply.web_results] == [False, False]


def test_a_page_cannot_write_its_own_markdown():
    pages = [("https://a.org/x) y", "![b](c) <d>"), ("javascript:alert(1)", "e")]
    assert links(pages) == " ([b c d](https://a.org/x%29%20y))"


@protocols("anthropic", "openai")
def test_searches_are_bounded(backend, loopback):
    backend.ask(web_search=True)
    body = loopback.calls[0].body
    assert (body.get("max_tool_calls") or body["tools"][0]["max_uses"]) == MOST_SEARCHES


@SEARCHERS
def test_searches_are_reserved_only_while_they_are_allowed(backend):
    backend.ask(web_search=True)
    backend.ask(web_search=True, may_call_tools=False)
    searching, plain = backend.meter.reserved
    assert searching.cost - plain.cost >= Decimal("0.25")
    assert plain.web_searches == 0


@protocols("openai")
def test_a_search_that_broke_off_is_charged(backend, loopback):
    began = event("response.output_item.added", item={"type": "web_search_call"})
    loopback.queue(Answer(body=began * 2))
    backend.ask(web_search=True)
    assert backend.meter.settled[0].web_searches == 2
    assert backend.meter.settled[0].input > 30_000


@protocols("anthropic")
def test_a_paused_turn_is_continued_and_each_request_is_reserved(backend, loopback):
    paused = Answer("Looking.", web_results=[(A, "A")], paused=True)
    loopback.queue(paused, Answer("Lost words", cut_after=1), Answer("Found.", web_results=FOUND))
    reply = backend.ask(web_search=True)
    assert reply.message.text.startswith("Looking.\n\nFound.")
    assert backend.heard.so_far.strip() == reply.message.text
    assert not reply.truncated
    assert reply.usage.web_searches == 2
    assert len(backend.meter.reserved) == len(loopback.calls) == 3
    assert loopback.calls[-1].messages[-1].text == "Looking."


@protocols("anthropic")
def test_a_turn_that_keeps_pausing_ends(backend, loopback):
    loopback.script = lambda call: Answer("Looking.", web_results=[(A, "A")], paused=True)
    assert backend.ask(web_search=True).truncated
    assert len(loopback.calls) == 3
