"""Rules and markings follow the words: into follow-ups, interjections, prompts and output."""

import io

import pytest
from django.core.management import call_command

from councillib.documents.source import Source
from councillib.errors import CouncilError
from councilors import services as councilors
from councilors.services.draft import draft_councilor
from councilors.services.material import Material
from discussions import privacy, services
from discussions.exports.files import render
from discussions.models import Access, Discussion
from settings_app.models import SiteSettings
from tests.decisions.briefs.samples import advised
from tests.discussions.deciding import ASKING, council
from tests.discussions.driving import discuss, propose, run
from tests.discussions.terminal.test_discuss import on_this_thread
from tests.loopback import Answer
from tests.privacy.conftest import rule
from tests.privacy.test_local_only import ON_CLAUDE, SMALL, kept_local

REFUSED = "local-only discussion"


def followed_up(parent, user):
    services.share(parent, user, Access.TAKE_PART)
    return discuss(user, "And then?", parent=parent)


def test_a_follow_up_stays_local_only_once_its_parent_is_deleted(owner, member, vendor):
    first = discuss(member, backend="ollama", **SMALL)
    second = followed_up(first, owner)
    rule(member, local_only=True)
    services.delete(first, tidy=False)
    assert privacy.is_local_only(Discussion.objects.get(pk=second.pk))
    # As a run that is under way holds it.
    assert privacy.is_local_only(second)


def test_a_follow_up_keeps_the_list_of_backends_of_a_deleted_parent(owner, member, vendor):
    rule(member, backends=["anthropic"])
    first = discuss(member, **ON_CLAUDE)
    second = followed_up(first, owner)
    services.delete(first, tidy=False)
    second.refresh_from_db()
    assert privacy.boundary_for(second).backends == {"anthropic"}


def test_deleting_an_account_leaves_the_rest_of_a_thread_joined(owner, member, stranger, vendor):
    rule(member, backends=["anthropic"])
    first = discuss(member, **ON_CLAUDE)
    last = followed_up(discuss(stranger, "So?", parent=followed_up(first, stranger)), owner)
    stranger.delete()
    last.refresh_from_db()
    assert last.parent_id == first.pk
    assert privacy.boundary_for(last).backends == {"anthropic"}


def test_an_interjectors_new_rule_stops_the_run_that_they_spoke_in(owner, member, vendor):
    vendor.script = lambda call: Answer(hold=True)
    discussion = propose(owner, backend="anthropic", **SMALL | {"rounds": 3})
    services.share(discussion, member, Access.TAKE_PART)

    def speak():
        services.interject(discussion, member, "The figure is 12.")
        rule(member, local_only=True)
        vendor.release()

    run(discussion, when=lambda: vendor.calls, then=speak)
    assert len(vendor.calls) == 1
    assert discussion.status == "stopped"


@pytest.fixture
def secret(owner):
    return render(kept_local(advised(owner)), owner, "md")


def test_a_marked_interjection_is_refused(owner, vendor, secret):
    with pytest.raises(CouncilError, match=REFUSED):
        services.interject(propose(owner, **ON_CLAUDE), owner, secret)


def test_a_marked_interjection_is_taken_where_it_is_local_only_too(owner, vendor, secret):
    discussion = propose(owner, local_only=True, **SMALL)
    assert services.interject(discussion, owner, secret).text == secret.strip()


def test_a_marked_answer_to_the_chair_is_refused(owner, vendor, secret):
    vendor.script = council(frame=ASKING)
    discussion = propose(owner, mode="decide", backend="anthropic", ask_first=True, **SMALL)

    def answer():
        with pytest.raises(CouncilError, match=REFUSED):
            services.answer(discussion, [secret[:500]])
        services.answer(discussion, ["3%"])

    run(discussion, when_turn=lambda turn: turn.kind == "answers", then=answer)
    assert discussion.turns.get(kind="answers").data["answers"] == ["3%"]


def test_no_councilor_is_drafted_from_marked_material(owner, vendor, secret):
    SiteSettings(default_backend="anthropic").save()
    material = Material([Source("notes.md", "file", secret, 1)], [])
    with pytest.raises(CouncilError, match=REFUSED):
        draft_councilor(owner, {"name": "Engineer"}, material)
    assert vendor.calls == []


def test_a_councilor_with_a_marked_prompt_sits_only_where_it_is_local_only(owner, vendor, secret):
    about = {"name": "Insider", "description": "Knows", "backend": "default", "prompt": secret}
    panel = SMALL | {"councilors": (councilors.create(owner, about).handle,)}
    with pytest.raises(CouncilError, match=r"The prompt of Insider quotes a local-only"):
        propose(owner, backend="anthropic", **panel)
    assert discuss(owner, local_only=True, **panel).status == "complete"


def test_the_quiet_conclusion_is_marked(owner, vendor, capsys, monkeypatch):
    monkeypatch.setattr("discussions.engine.process._with_gateway", on_this_thread)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    call_command("discuss", "Close?", "--local-only", "--mode", "freeform", "--quiet")
    printed = capsys.readouterr().out.encode()
    with pytest.raises(CouncilError, match=REFUSED):
        propose(owner, uploads=[("said.txt", printed)], **ON_CLAUDE)
