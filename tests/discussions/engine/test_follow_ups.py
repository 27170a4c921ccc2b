import json

import pytest

from tests.discussions.driving import discuss, propose


def test_recasting_one_role_keeps_the_others():
    first = discuss(mode="verdict", roles={"logician": "creative"})
    second = propose(parent=first, roles={"scholar": "critic"})
    assert list(second.seats.values_list("role", "councilor_id")) == [
        ("captain", "captain"),
        ("scholar", "critic"),
        ("logician", "creative"),
        ("contrarian", "contrarian"),
        ("secretary", "secretary"),
    ]


@pytest.mark.parametrize(
    ("options", "searches"),
    [({}, True), ({"web_search": False}, False), ({"mode": "debate"}, True)],
)
def test_web_search_carries_over_for_the_person_who_allowed_it(owner, member, options, searches):
    first = discuss(owner, mode="verdict", web_search=True)
    assert propose(owner, parent=first, **options).options.web_search == searches
    assert not propose(member, parent=first, **options).options.web_search


def test_a_thread_kept_on_one_backend_does_not_reach_the_configured_secretary(loopback, home):
    (home / "config.json").write_text(json.dumps({"secretary": {"backend": "anthropic"}}))
    loopback.use("ollama")
    discuss(topic="And then?", parent=discuss(backend="ollama", rounds=1), rounds=1)
    assert {call.protocol for call in loopback.calls} == {"ollama"}
