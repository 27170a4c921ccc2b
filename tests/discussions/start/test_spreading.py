import pytest

from discussions import services
from discussions.start.audience import audience_of
from settings_app.backends.catalog import Backends
from settings_app.models import SiteSettings
from tests.discussions.driving import discuss, propose
from tests.discussions.start.conftest import backends
from tests.loopback import Answer

FREE = ["finance", "law", "data"]


def test_councilors_on_the_default_go_to_different_vendors():
    assert backends(propose(mode="decide", councilors=FREE)) == ["anthropic", "openai", "google"]


def test_they_go_first_where_no_other_councilor_is():
    discussion = propose(mode="decide", councilors=["finance", "strategist", "critic"])
    assert backends(discussion) == ["openai", "anthropic", "google"]


def test_a_stand_in_is_spread_too(monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY")
    critic = propose(mode="decide", councilors=["strategist", "critic"]).seats.get(number=2)
    assert (critic.backend, critic.stands_in_for) == ("openai", "google/gemini-4-hydrogen")


def test_a_running_ollama_counts_as_set_up(loopback):
    loopback.use("ollama")
    assert backends(propose(mode="decide", councilors=[*FREE, "people"]))[-1] == "ollama"


@pytest.mark.parametrize(
    ("given", "saved", "only"),
    [
        ({"mode": "debate"}, "", "anthropic"),
        ({"mode": "decide"}, "openai", "openai"),
        ({"mode": "decide", "backend": "google"}, "", "google"),
    ],
)
def test_nothing_is_spread_in_other_modes_or_once_a_backend_is_chosen(given, saved, only):
    SiteSettings(default_backend=saved).save()
    assert backends(propose(councilors=FREE, **given)) == [only] * 3


def test_a_follow_up_is_spread_only_where_its_thread_has_been():
    first = discuss(councilors=["openai:a", "google:b"], rounds=1, summary=False)
    later = propose(parent=first, mode="decide", councilors=FREE)
    assert backends(later) == ["openai", "google", "openai"]


def test_a_spread_seat_that_failed_is_retried_where_it_was(loopback):
    loopback.script = lambda call: Answer(refuse="no_credit") if call.protocol == "google" else None
    discussion = discuss(mode="decide", councilors=FREE, summary=False)
    assert services.resume(discussion, on_server=False)
    assert backends(discussion) == ["anthropic", "openai", "google"]


def test_the_audience_includes_the_secretary():
    SiteSettings(secretary_backend="google").save()
    said = audience_of(propose(councilors=["strategist"]), Backends(None))
    assert said == "The text goes to Anthropic and Google."


def test_a_quick_question_to_a_spread_seat_is_retried_where_it_was(loopback):
    first = discuss(mode="decide", councilors=FREE, summary=False)
    loopback.script = lambda call: Answer(refuse="no_credit")
    asked = discuss(parent=first, ask=FREE[1])
    assert services.resume(asked, on_server=False)
    assert backends(asked) == ["openai"]
