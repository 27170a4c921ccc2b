"""A panel picked by a model: within the chair's frame, or by a call of its own."""

import pytest
from django.db import OperationalError

from billing.models import Charge
from councillib.errors import CouncilError
from councilors import services as library
from discussions.engine.store import Store
from discussions.formats import casting
from discussions.formats.values import Candidate
from discussions.live.scene import Scene
from discussions.start.audience import audience_of
from discussions.start.candidates import MOST_CANDIDATES, shortlist
from settings_app.backends.catalog import Backends
from settings_app.models import SiteSettings
from tests.councilors.helpers import write_councilor
from tests.discussions.driving import asked, discuss, propose, run
from tests.discussions.start.conftest import backends, councilor, ids
from tests.discussions.terminal.test_discuss import discuss as command  # noqa: F401
from tests.loopback import Answer

DEFAULT = ["strategist", "creative", "critic"]
PICKS = ["advisers/finance", "advisers/law", "critic", "advisers/data"]


def picks_a_panel(call):
    return casting.KEY in (call.schema or {}).get("properties", {})


def picking(*chosen):
    panel = [{"id": id, "why": f"Knows *{id}*."} for id in chosen]
    frame = {"favoured": [], "question": "Which?", "options": ["Go", "Stay"], "questions": []}

    def script(call):
        if picks_a_panel(call):
            return frame | {"panel": panel}
        return None if call.schema else "So be it.\n\nAnswer: Go (80%)"

    return script


def offered(discussion):
    return {offer["id"]: offer["backend"] for offer in discussion.casting.get("offers", ())}


@pytest.fixture(autouse=True)
def scripted(loopback):
    loopback.script = picking(*PICKS)


def test_the_chair_seats_its_picks_with_no_further_call(loopback):
    discussion = discuss(mode="decide")
    assert discussion.status == "complete"
    assert ids(discussion) == PICKS
    assert backends(discussion) == ["anthropic", "openai", "google", "anthropic"]
    assert len(loopback.calls) == len(["frame", *PICKS, "title", "conclusion"])
    assert len(asked(loopback, "Statistician")) == 1
    assert not asked(loopback, "Strategist")
    frame = discussion.turns.get(kind="frame").text
    assert "**The Critic**, on google/gemini-4-hydrogen. Knows \\*critic\\*." in frame


def test_the_terminal_shows_the_audience_and_the_picks(command):  # noqa: F811
    status, output, _ = command("Go?", "--mode", "decide")
    assert status == 0
    assert "The text may go to Anthropic, Google and the server set up in OpenAI's place." in output
    assert "The Treasurer**, on anthropic/" in output


def test_an_open_page_gets_the_new_seats():
    discussion = propose(mode="decide")
    before = Scene.load(discussion.pk, None)
    run(discussion)
    assert [seat.councilor_id for seat in Scene.load(discussion.pk, before).councilors] == PICKS


def test_a_pick_whose_transaction_failed_is_stored_once(monkeypatch):
    begin, failures = Store._begin, [OperationalError("database is locked")]

    def failing(store, step, transcript):
        if step.kind == "speech" and failures:
            raise failures.pop()
        return begin(store, step, transcript)

    monkeypatch.setattr(Store, "_begin", failing)
    discussion = discuss(mode="decide")
    assert (discussion.status, ids(discussion), failures) == ("complete", PICKS, [])
    assert discussion.turns.get(kind="frame").text.count("The chair seats") == 1


@pytest.mark.parametrize(
    "frame", [{"options": [], "panel": [{"id": "nobody"}, "critic"]}, Answer(refuse="rejected")]
)
def test_the_default_panel_stays_if_the_chair_picks_nothing_readable(loopback, frame):
    loopback.script = lambda call: frame if picks_a_panel(call) else "Answer: Go (80%)"
    discussion = discuss(mode="decide")
    assert (discussion.status, ids(discussion), discussion.casting) == ("complete", DEFAULT, {})
    assert "default one sits" in " ".join(discussion.turns.get(kind="frame").notes)


def test_the_chair_picks_only_if_nobody_has():
    assert not propose(mode="decide", councilors=["critic"]).casting
    assert not propose(mode="decide", panel="hire").casting
    assert not propose(parent=discuss(mode="decide")).casting
    SiteSettings(default_councilor_ids=["critic"]).save()
    assert not propose(mode="decide").casting
    assert propose(mode="decide", councilors=["auto"]).casting


def test_the_chair_reaches_no_vendor_that_was_not_named_at_the_start(loopback, monkeypatch, owner):
    monkeypatch.delenv("OPENAI_API_KEY")
    discussion = propose(owner, mode="decide")
    said = audience_of(discussion, Backends(owner))
    loopback.use("openai")
    library.update_fields(library.find("law", owner), owner, {"backend": "openai"}, version=None)
    run(discussion)
    assert said == "The text may go to Anthropic and Google."
    assert ids(discussion) == PICKS
    assert {call.protocol for call in loopback.calls} == {"anthropic", "google"}


def test_a_councilor_made_private_meanwhile_is_not_seated(owner, member):
    discussion = propose(member, mode="decide", from_command=False)
    library.share(library.find("law", owner), owner, False)
    run(discussion)
    assert ids(discussion) == [id for id in PICKS if id != "advisers/law"]


def test_candidates_are_visible_and_can_run(owner, member, stranger):
    councilor(member, "mine")
    councilor(stranger, "secret")
    councilor(stranger, "pushy", shared=True)
    councilor(owner, "offline", backend="ollama")
    (councilor(owner, "broken").path / "ABOUT.md").write_text("No frontmatter")
    others = {"mine", "secret", "pushy", "offline", "broken", "captain"}
    assert others & set(offered(propose(member, mode="decide"))) == {"mine"}
    asked_for = propose(member, mode="decide", councilors=["auto"])
    assert others & set(offered(asked_for)) == {"mine", "pushy"}


def test_a_forced_backend_holds_for_the_picks():
    assert set(backends(discuss(mode="decide", backend="openai"))) == {"openai"}


def test_a_large_library_is_shortlisted_by_the_question(tmp_path):
    for slug in (*(f"filler-{number}" for number in range(MOST_CANDIDATES)), "zookeeper"):
        write_councilor(tmp_path / "many" / slug)
    library.add_collection(str(tmp_path / "many"), None)
    offers = shortlist("Do we need a zookeeper?", Backends(None), None)
    assert (len(offers), offers[0].id) == (MOST_CANDIDATES, "zookeeper")
    assert ids(propose(mode="decide")) == DEFAULT


def test_auto_is_one_billed_call_in_other_modes(loopback, member):
    discussion = propose(member, councilors=["auto"], from_command=False)
    charge = Charge.objects.get()
    assert ids(discussion) == PICKS
    assert "The Critic is seated. Knows *critic*." in discussion.notices
    assert (charge.owner, charge.purpose, charge.discussion_id) == (member, "panel", discussion.pk)
    assert charge.cost > 0


def test_auto_keeps_to_the_cap(loopback):
    discussion = propose(councilors=["auto"], cost_cap=0.01)
    assert (ids(discussion), loopback.calls) == (DEFAULT, [])
    assert "more than the cap" in " ".join(discussion.notices)


def test_auto_keeps_to_a_forced_backend_and_to_a_threads_vendors(loopback):
    propose(councilors=["auto"], backend="google")
    first = discuss(councilors=["google:b"], rounds=1, summary=False)
    loopback.script = picking("critic", "strategist", "advisers/law")
    propose(parent=first, councilors=["auto"])
    assert {call.protocol for call in loopback.calls} == {"google"}


def test_auto_stands_alone_unless_it_is_a_councilors_id(loopback):
    with pytest.raises(CouncilError, match="Give it alone"):
        propose(councilors=["auto", "critic"])
    councilor(None, "auto")
    assert (ids(propose(councilors=["auto"])), loopback.calls) == (["auto"], [])


def test_picks_are_read_by_name_or_short_id_and_counted():
    candidates = [Candidate(f"advisers/{id}", f"The {id.upper()}", "") for id in "abcdef"]
    given = ["The B", {"id": "A", "why": 3}, "b", 7, "advisers/f", "c", "d"]
    assert list(casting.read({"panel": given}, candidates)) == [f"advisers/{id}" for id in "bafc"]
