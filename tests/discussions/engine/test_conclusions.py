"""Who concludes, with what before them, and what every prompt carries."""

import pytest
from django.utils import timezone

from councillib.providers.contract import Endpoint
from councillib.providers.strength import rating
from discussions.formats.prompts import NEUTRALITY_RULE
from discussions.formats.registry import FORMATS
from settings_app.models import SiteSettings
from tests.discussions.deciding import PANEL, council
from tests.discussions.driving import conclusion, discuss
from tests.loopback import Answer

CHEAP, STRONG = "claude-haiku-4-5", "claude-opus-4-5"
PLAN = [("plan.txt", b"Open in May.")]


@pytest.fixture
def mixed(tmp_path):
    for model in (CHEAP, STRONG):
        (tmp_path / model).mkdir()
        about = f"---\nname: A\ndescription: B\nbackend: anthropic\nmodel: {model}\n---\nBe brief."
        (tmp_path / model / "ABOUT.md").write_text(about)
    return [str(tmp_path / model) for model in (CHEAP, STRONG)]


def configure(**fields):
    SiteSettings.objects.update_or_create(pk=1, defaults=fields)


def concluding(loopback):
    return [c for c in loopback.calls if "secretary" in c.system or "chair of a" in c.system][-1]


@pytest.mark.parametrize("mode", ["decide", "freeform", "debate", "review"])
def test_the_strongest_concludes_and_the_cheapest_writes_the_title(loopback, mixed, mode):
    discussion = discuss(mode=mode, councilors=mixed, rounds=1)
    assert conclusion(discussion).model == STRONG
    assert discussion.turns.get(kind="title").model == CHEAP


def test_a_seat_that_failed_does_not_conclude(loopback, mixed):
    loopback.script = lambda call: Answer(refuse="no_credit") if call.model == STRONG else None
    assert conclusion(discuss(mode="debate", councilors=mixed, rounds=1)).model == CHEAP


def test_models_with_no_price_go_by_their_size():
    ollama = Endpoint("ollama", "ollama")
    models = ["smollm2:360m", "llama3.2:3b", "mistral", "qwen3:30b-a3b", "llama3.3:70b"]
    assert sorted({*models}, key=lambda model: rating(ollama, model).strength) == models


def test_the_conclusion_sees_the_sources_and_the_title_does_not(loopback):
    discuss(rounds=1, uploads=PLAN)
    seen = {c.prompt.rpartition("\n")[2][:15]: "Open in May." in c.system for c in loopback.calls}
    assert seen["Write the final"]
    assert not seen["Write a title o"]


@pytest.mark.parametrize("mode", ["decide", "debate"])
def test_a_secretary_on_another_vendor_gets_no_sources(loopback, mixed, mode):
    loopback.use("anthropic", "google")
    configure(secretary_backend="google")
    discussion = discuss(mode=mode, councilors=mixed, rounds=1, uploads=PLAN)
    assert conclusion(discussion).backend == "google"
    assert not [c for c in loopback.calls if c.protocol == "google" and "May" in str(c.body)]
    assert "not shown the sources" in conclusion(discussion).notes[0]


def test_no_summary_keeps_a_decision_from_the_configured_secretary(loopback, mixed):
    loopback.use("anthropic", "google")
    configure(secretary_backend="google")
    discuss(mode="decide", councilors=mixed, summary=False)
    assert {call.protocol for call in loopback.calls} == {"anthropic"}


@pytest.mark.parametrize("mode", ["decide", "freeform", "debate", "review"])
def test_a_custom_secretary_prompt_replaces_the_sections(loopback, mode):
    configure(secretary_prompt="Write one haiku.")
    loopback.script = council()
    discuss(mode=mode, councilors=PANEL, rounds=1)
    own = [call for call in loopback.calls if "Write one haiku." in call.system]
    assert [call for call in own if "in the form that your instructions ask" in call.prompt]
    assert not [call for call in own if "###" in call.prompt]


def test_the_ballots_reasons_reach_the_conclusion(loopback):
    ballot = {"reason": "It alone counts the churn.", "ranking": ["A", "B"]}
    loopback.script = lambda call: ballot if call.schema else None
    discuss(mode="review")
    assert concluding(loopback).prompt.count("It alone counts the churn.") == 3


def test_a_review_does_not_give_its_authors_away_even_as_a_follow_up(loopback):
    signed = "As a critic I agree with the Strategist, whom The Creative doubts."
    loopback.script = lambda call: None if call.schema else signed
    discuss(topic="And in May?", parent=discuss(mode="review"))
    for ballot in (call for call in loopback.calls if call.schema):
        assert not {"critic", "strategist", "creative"} & set(ballot.prompt.lower().split())


@pytest.mark.parametrize("mode", FORMATS)
def test_every_prompt_has_the_date_and_discounts_the_askers_wish(loopback, mode):
    discuss(mode=mode)
    ending = f"{timezone.localdate():%B %Y}. {NEUTRALITY_RULE}"
    assert {call.system[-len(ending) :] for call in loopback.calls} == {ending}


def on_ollama(loopback):
    loopback.use("ollama")
    discuss(mode="debate", rounds=2, backend="ollama", model="llama3.1:8b")
    return {call.prompt.rpartition("\n")[2][:15]: call for call in loopback.calls}


def test_each_calls_output_limit_fits_its_task(loopback):
    calls = on_ollama(loopback)
    assert calls["Write a title o"].max_tokens == 60
    assert calls["Sum up round 1 "].max_tokens == 400
    assert calls["Write the final"].max_tokens > 2_000


def test_a_model_that_thinks_its_limit_away_is_given_more(loopback):
    loopback.script = lambda call: Answer(thinking_only=call.max_tokens < 2_000)
    assert discuss(rounds=1).title
