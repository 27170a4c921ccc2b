import pytest

from councillib.errors import CouncilError
from councilors import panels
from councilors.persona import PLAIN_PROMPT
from discussions import services
from settings_app.models import Connection, SiteSettings
from tests.councilors.helpers import replace_in, write_councilor
from tests.discussions.driving import discuss, propose, run
from tests.discussions.start.conftest import backends, ids
from tests.loopback import Answer

PAIR = ["anthropic:claude-a", "openai:gpt-b"]


def voices(discussion):
    return [seat.voice for seat in discussion.seats.councilors()]


def test_models_speak_under_their_own_names_with_a_plain_character(loopback):
    discussion = discuss(councilors=PAIR, rounds=1, summary=False)
    assert [turn.name for turn in discussion.turns.all()] == ["claude-a", "gpt-b"]
    assert [call.model for call in loopback.calls] == ["claude-a", "gpt-b"]
    assert all(PLAIN_PROMPT in call.system for call in loopback.calls)


def test_a_model_may_have_a_tag_or_a_slash_or_be_left_out(loopback):
    Connection.objects.create(name="lab", base_url=f"{loopback.url}/v1")
    discussion = propose(councilors=["ollama:qwen:3b", "lab:meta/llama", "Anthropic:"])
    assert voices(discussion) == ["ollama/qwen:3b", "lab/meta/llama", "anthropic/claude-sonnet-5-6"]


def test_a_model_takes_a_role_and_a_place_in_the_default_panel():
    verdict = propose(mode="verdict", roles={"scholar": PAIR[1]})
    assert verdict.seats.get(role="scholar").voice == "openai/gpt-b"
    panels.check_default(PAIR)
    SiteSettings(default_councilor_ids=PAIR).save()
    assert ids(propose()) == PAIR


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"councilors": ["google:gemini-x"]}, "no key for google"),
        ({"councilors": ["antropic:claude-a"]}, "write BACKEND:MODEL"),
        ({"councilors": PAIR, "backend": "anthropic"}, "every seat is to run on anthropic"),
        ({"councilors": ["local:/srv/weights"]}, "not this site's built-in model"),
    ],
)
def test_nothing_stands_in_for_a_model_that_cannot_be_seated(member, monkeypatch, given, message):
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.setattr("settings_app.backends.catalog.find_spec", lambda name: True)
    with pytest.raises(CouncilError, match=message):
        propose(member, from_command=False, **given)


def test_models_of_a_forced_backend_stay_apart():
    discussion = propose(councilors=["openai:a", "openai:b"], backend="openai")
    assert voices(discussion) == ["openai/a", "openai/b"]


def test_a_follow_up_keeps_the_models_or_renames_those_that_it_moves():
    first = discuss(councilors=PAIR, rounds=1, summary=False)
    assert voices(propose(parent=first)) == voices(first)
    moved = propose(parent=first, backend="openai", model="gpt-c")
    assert backends(moved) == ["openai", "openai"]
    assert [seat.name for seat in moved.seats.all()] == ["gpt-c (1)", "gpt-c (2)"]


def test_a_retry_stays_on_the_model(loopback):
    loopback.queue(Answer(refuse="no_credit"))
    discussion = discuss(councilors=PAIR, rounds=1, summary=False)
    services.resume(discussion, on_server=False)
    run(discussion)
    assert discussion.status == "complete"
    assert loopback.calls[-1].model == "claude-a"


def test_a_retry_finds_a_councilor_that_was_seated_by_its_path(loopback, tmp_path):
    folder = write_councilor(tmp_path / "elsewhere" / "critic", extra="model: claude-old\n")
    loopback.queue(Answer(refuse="unknown_model"))
    discussion = discuss(councilors=[str(folder)], rounds=1, summary=False)
    replace_in(folder / "ABOUT.md", "claude-old", "claude-new")
    services.resume(discussion, on_server=False)
    assert voices(discussion) == ["anthropic/claude-new"]
