"""A follow-up that one member answers alone."""

import pytest

from billing.models import Charge
from councillib.errors import CouncilError
from discussions import services
from discussions.exports.files import render
from discussions.imports.importer import import_files
from discussions.models import Access, Discussion
from settings_app.models import SiteSettings
from tests.discussions.deciding import PANEL, council
from tests.discussions.driving import conclusion, discuss, propose
from tests.discussions.start.conftest import councilor

SALES = [("sales.csv", b"month,sales\nMay,4100\nJune,5200\n")]


@pytest.fixture
def first(loopback, owner):
    loopback.script = council()
    held = discuss(owner, mode="decide", councilors=PANEL, backend="anthropic", uploads=SALES)
    loopback.calls.clear()
    return held


def seated(discussion):
    return list(discussion.seats.values_list("councilor_id", "role", "backend", "model"))


def test_it_is_one_billed_call_with_the_memory_and_the_sources(first, owner, loopback):
    asked = discuss(owner, "Why not wait?", parent=first, ask="critic")
    [call] = loopback.calls
    assert "You are the Critic" in call.system
    assert "It pays." in call.prompt
    assert "as the Strategist sees it" in call.prompt
    assert "June,5200" in call.system
    assert not call.tools
    assert Charge.objects.filter(discussion_id=asked.pk).count() == 1
    assert (asked.status, asked.title) == ("complete", "To The Critic: Why not wait?")
    assert all(
        conclusion(asked).text[:20] in render(asked, owner, each) for each in ("md", "json", "html")
    )


def test_later_follow_ups_keep_the_council_and_remember_who_answered(first, owner, loopback):
    asked = discuss(owner, "Why not wait?", parent=first, ask="chair", rounds=7)
    again = discuss(owner, "And you?", parent=asked, ask="The Strategist")
    assert "Earlier, Chair alone was asked" in loopback.calls[-1].prompt
    assert "as the Critic sees it" in loopback.calls[-1].prompt
    later = propose(owner, parent=again)
    assert (later.mode, later.rounds, later.options.ask) == ("decide", first.rounds, None)
    assert seated(later) == seated(first)


def test_an_imported_one_can_be_followed_up(first, owner, member, tmp_path):
    asked = discuss(owner, parent=first, ask="critic")
    file = tmp_path / "asked.json"
    file.write_text(render(asked, owner, "json"))
    import_files([file], member)
    later = propose(member, parent=Discussion.objects.get(owner=member))
    assert (later.mode, seated(later)[0][:2]) == ("freeform", ("critic", "councilor"))


def test_a_secretary_elsewhere_is_not_sent_the_sources(loopback, owner):
    SiteSettings(secretary_backend="google").save()
    first = discuss(owner, councilors=["strategist"], rounds=1, uploads=SALES)
    assert conclusion(first).backend == "google"
    assert propose(owner, parent=first, ask="chair").seats.get().backend == "anthropic"


def test_the_cap_holds(first, owner, loopback):
    large = [("notes.txt", b"The rent is due on the first.\n" * 4000)]
    asked = discuss(owner, parent=first, ask="chair", cost_cap=0.01, uploads=large)
    assert (asked.status, loopback.calls) == ("stopped", [])


def test_what_makes_no_sense_is_refused(first, owner):
    with pytest.raises(CouncilError, match="Ask chair, strategist, creative, critic"):
        propose(owner, parent=first, ask="law")
    with pytest.raises(CouncilError, match="Leave out “Mode”"):
        propose(owner, parent=first, ask="chair", mode="debate")
    with pytest.raises(CouncilError, match="Ask it as a follow-up"):
        propose(owner, ask="chair")
    with pytest.raises(CouncilError, match="no mode called"):
        propose(owner, mode="quick")


def test_only_the_owners_follow_ups_keep_the_sharing(first, owner, member):
    def sharing(discussion):
        discussion.refresh_from_db()
        return discussion.site_access, list(discussion.shares.values_list("user", "access"))

    services.share(first, member, Access.TAKE_PART)
    services.share(first, None, Access.READ)
    assert sharing(propose(owner, parent=first)) == sharing(first)
    assert sharing(propose(owner, parent=first, ask="chair")) == sharing(first)
    assert sharing(propose(owner, parent=first, private=True)) == (Access.NONE, [])
    assert sharing(propose(member, parent=first)) == (Access.NONE, [])


def test_a_captain_answers_on_the_model_that_concluded(loopback, owner):
    first = discuss(owner, mode="verdict", roles={"scholar": "openai:gpt-6.2-sol"})
    first.turns.filter(kind="conclusion").update(backend="openai", model="gpt-6.2-sol")
    assert seated(propose(owner, parent=first, ask="chair"))[0][2:] == ("openai", "gpt-6.2-sol")


def test_a_chair_that_failed_is_not_taken_for_a_councilor_called_secretary(loopback, owner):
    first = discuss(owner, councilors=["strategist"], rounds=1)
    first.turns.filter(kind="title").update(status="failed")
    councilor(owner, "secretary", backend="google")
    assert propose(owner, parent=first, ask="chair").seats.get().backend == "anthropic"


def test_a_title_full_of_accents_fits_its_column(first, owner):
    asked = propose(owner, "x\u0323\u0302\u0301" * 100, parent=first, ask="critic")
    assert len(asked.title) == asked._meta.get_field("title").max_length
