import pytest

from councillib.documents.source import Source
from discussions.evidence.tools import MAX_TOOL_CALLS
from discussions.models import Status
from discussions.transcript.document import document
from tests.discussions.driving import asked, conclusion, discuss
from tests.discussions.formats.test_checks import VERDICT
from tests.loopback import Answer

CODE = b"def save(row):\n    # the write is never flushed to disk\n    handle.write(row)\n"
TRUE_QUOTE = '"the write is never flushed to disk"'
FALSE_QUOTE = '"every row is checksummed before it is stored"'


def obedient(call):
    if "deserves a council" in call.prompt:
        return {"debate": True, "agenda": "Find the writes."}
    if "### Disagreement" in call.prompt and "Contrarian." in call.system:
        return "### Disagreement\nThe cache is not safe."
    return VERDICT if "council's verdict" in call.prompt else None


@pytest.mark.parametrize("protocol", ["anthropic", "openai", "compatible", "google", "ollama"])
def test_the_scholar_reads_with_tools_and_a_false_quotation_is_flagged(
    loopback, monkeypatch, protocol
):
    def script(call):
        is_scholar = "You are the Scholar" in call.system
        if is_scholar and not call.tool_results:
            return Answer(
                "Let me look.",
                tool_calls=[("search", {"query": "write"}), ("read_file", {"path": "store.py"})],
            )
        if is_scholar:
            return f"At store.py:2 it says {TRUE_QUOTE}.\n\nIt also claims {FALSE_QUOTE}."
        if "council's verdict" in call.prompt:
            return VERDICT.replace("Keep the monolith.", f"It claims {FALSE_QUOTE}.")
        return obedient(call)

    backend = "openai" if protocol == "compatible" else protocol
    loopback.use(backend)
    if protocol == "openai":
        # Council speaks Responses only to OpenAI's own address.
        endpoint = loopback.endpoint("openai")
        monkeypatch.setattr("settings_app.backends.catalog.Backends.endpoint", lambda *_: endpoint)
    loopback.script = script
    discussion = discuss(mode="verdict", backend=backend, uploads=[("store.py", CODE)])
    assert {(call.protocol, call.refused) for call in loopback.calls} == {(protocol, None)}
    assert discussion.status == Status.COMPLETE
    scholar = discussion.turns.get(name="The Scholar", round=1)
    assert [call["name"] for call in scholar.tool_calls] == ["search", "read_file"]
    assert "Let me look" not in scholar.text
    assert "handle.write(row)" in asked(loopback, "Scholar")[1].tool_results[1]
    assert [(c["found"], c["line"]) for c in scholar.citations] == [
        (True, 2),
        (True, 2),
        (False, 0),
    ]
    assert "[not found in the sources]" in asked(loopback, "Captain")[-1].prompt
    assert [citation["found"] for citation in conclusion(discussion).citations] == [False]
    assert not any(call.tools and call.may_call_tools for call in asked(loopback, "Logician"))


def test_tool_calls_are_bounded(loopback):
    def script(call):
        if call.tools and call.may_call_tools:
            return Answer(
                tool_calls=[("search", {"query": f"{call.number} {n}"}) for n in range(5)]
            )
        return obedient(call)

    loopback.script = script
    discussion = discuss(mode="verdict", uploads=[("store.py", CODE)])
    scholar = discussion.turns.get(name="The Scholar", round=1)
    assert (scholar.status, len(scholar.tool_calls)) == ("complete", MAX_TOOL_CALLS)


@pytest.mark.parametrize("switched_on", [False, True])
def test_only_the_scholar_searches_the_web_and_only_when_allowed(loopback, switched_on):
    found = Answer("Found it.", web_results=[("https://example.com/a", "A page")])
    loopback.script = lambda call: found if call.web_search else obedient(call)
    discussion = discuss(mode="verdict", web_search=switched_on)
    searched = [call for call in loopback.calls if call.web_search]
    assert searched == (asked(loopback, "Scholar") if switched_on else [])
    assert ("No evidence was consulted" in conclusion(discussion).text) != switched_on


def test_a_page_that_a_search_found_can_be_read_and_is_fetched_once(loopback, monkeypatch):
    url, fetched = "https://found.test/a", []

    async def read_link(address, *, allow_private, visit):
        fetched.append((address, allow_private))
        return Source(address, "link", CODE.decode(), len(CODE))

    def script(call):
        if "read_link" in call.tools and not call.tool_results:
            return Answer(web_results=[(url, "A page")], tool_calls=[("read_link", {"url": url})])
        return f"It says {TRUE_QUOTE}." if call.tool_results else obedient(call)

    monkeypatch.setattr("discussions.engine.request.read_link", read_link)
    loopback.script = script
    discussion = discuss(mode="verdict", web_search=True)
    assert (fetched, discussion.attachments.count()) == ([(url, False)], 1)
    for turn in discussion.turns.filter(name="The Scholar"):
        assert [(c["source"], c["line"]) for c in turn.citations] == [(url, 2)]


def test_a_missed_rule_is_asked_for_once_more_and_then_shown(loopback):
    loopback.script = lambda call: "All is well."
    discussion = discuss(mode="verdict", summary=False)
    verdict, contrarian = (
        conclusion(discussion),
        discussion.turns.get(name="The Contrarian", round=2),
    )
    assert (len(asked(loopback, "Captain")), len(asked(loopback, "Contrarian"))) == (3, 3)
    assert verdict.text.endswith("\n\nAll is well.")
    assert any("Dissenting Points" in note for note in verdict.notes)
    assert any("no disagreement" in note for note in contrarian.notes)


def test_a_second_asking_can_mend_the_verdict(loopback):
    loopback.script = lambda call: VERDICT if len(call.messages) == 3 else "All is well."
    verdict = conclusion(discuss(mode="verdict"))
    assert (verdict.data, verdict.notes) == ({"confidence": "Medium"}, [])


def test_any_councilor_can_take_a_role(loopback):
    loopback.script = obedient
    discuss(mode="verdict", roles={"scholar": "critic", "logician": "critic"}, always_debate=True)
    assert len(asked(loopback, "Critic")) == 4
    assert "[The Critic (scholar), round 1]" in asked(loopback, "Captain")[0].prompt


def test_a_reviewer_who_twice_casts_no_valid_ballot_abstains(loopback):
    def script(call):
        if "Rank these" in call.prompt:
            return (
                "Approved."
                if "Critic." in call.system
                else {"reason": "Clear.", "ranking": ["B", "A"]}
            )
        return None

    loopback.script = script
    discussion = discuss(mode="review")
    ballots = {turn.name: turn for turn in discussion.turns.filter(kind="ballot")}
    assert discussion.status == Status.COMPLETE
    assert (ballots["The Critic"].text, len(asked(loopback, "Critic"))) == ("Abstained.", 3)
    assert sorted(ballots["The Strategist"].data["ranking"]) == [2, 3]
    assert "The count: 1." in loopback.calls[-1].prompt


def test_the_summary_stands_when_the_position_map_fails(loopback):
    loopback.script = lambda call: Answer(refuse="no_credit") if call.schema else None
    discussion = discuss(mode="debate")
    assert discussion.status == Status.COMPLETE
    assert discussion.turns.get(kind="position_map").status == "failed"


def test_a_small_model_is_not_asked_for_a_position_map(loopback, monkeypatch):
    monkeypatch.setattr("councillib.providers.adapters.ollama_chat.SMALL_MODEL_PARAMETERS", 10**15)
    loopback.use("ollama")
    discussion = discuss(mode="debate", backend="ollama")
    assert "too small" in document(discussion, None)["positionMap"]["error"]
    assert not any(call.schema for call in loopback.calls)
    assert not discussion.turns.filter(status="failed").exists()
