import io
import json

import pytest
from PIL import Image

from councillib.errors import CouncilError
from discussions import services
from discussions.models import Access
from tests.discussions.driving import discuss, propose, run
from tests.loopback import Answer
from tests.website import website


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


def attach(tmp_path, name="plan.txt", text="The secret plan."):
    (tmp_path / name).write_text(text)
    return [tmp_path / name]


def sent(loopback):
    return "\n".join(call.system + call.prompt for call in loopback.calls)


@pytest.mark.parametrize("change", [{}, {"councilors": ["strategist"]}, {"mode": "verdict"}])
def test_a_follow_up_stays_on_the_forced_backend_with_no_secretary(loopback, home, change):
    (home / "config.json").write_text(json.dumps({"secretary": {"backend": "anthropic"}}))
    loopback.use("anthropic", "ollama")
    first = discuss(backend="ollama", summary=False, rounds=1, cost_cap=2)
    second = discuss(topic="And then?", parent=first, **change)
    assert {call.protocol for call in loopback.calls} == {"ollama"}
    assert not second.seats.filter(role="secretary").exists()
    assert (second.options.rounds, second.options.cap) == (1, 2)


def test_a_follow_up_can_change_them_on_purpose(loopback):
    loopback.use("anthropic", "ollama")
    first = discuss(backend="ollama", model="llama3.2", summary=False, rounds=1, cost_cap=2)
    second = propose(parent=first, backend="anthropic", summary=True, rounds=3, cost_cap=5)
    assert {seat.voice for seat in second.seats.all()} == {"anthropic/claude-sonnet-5-6"}
    assert second.seats.filter(role="secretary").exists()
    assert (second.rounds, second.options.cap) == (3, 5)


def test_a_participants_follow_up_is_told_nothing_of_a_private_parent(
    loopback, owner, member, tmp_path
):
    private = discuss(owner, "Whom do we dismiss?", rounds=1, paths=attach(tmp_path))
    shared = discuss(owner, "When do we move?", parent=private)
    services.share(shared, member, Access.TAKE_PART)
    loopback.reset()
    discuss(member, "Where to?", parent=shared)
    assert "When do we move?" in sent(loopback)
    assert "dismiss" not in sent(loopback)
    assert "secret plan" not in sent(loopback)


def test_a_deleted_discussion_is_forgotten_and_those_before_it_are_not(loopback, tmp_path):
    first = discuss(topic="Do we move?", rounds=1)
    second = discuss(topic="Whom do we dismiss?", parent=first, paths=attach(tmp_path))
    third = discuss(topic="When?", parent=second)
    services.delete(second)
    third.refresh_from_db()
    loopback.reset()
    discuss(topic="Where to?", parent=third)
    assert "Do we move?" in sent(loopback)
    assert "dismiss" not in sent(loopback)
    assert "secret plan" not in sent(loopback)


def test_a_file_attached_again_replaces_the_inherited_one(loopback, tmp_path):
    first = discuss(rounds=1, paths=attach(tmp_path))
    loopback.reset()
    discuss(topic="And now?", parent=first, paths=attach(tmp_path, text="The new plan."))
    assert "The new plan." in sent(loopback)
    assert "secret plan" not in sent(loopback)


def test_a_follow_up_cannot_pass_the_limit_on_images():
    def pictures(numbers):
        for number in numbers:
            Image.new("RGB", (4, 4), number).save(file := io.BytesIO(), "PNG")
            yield f"{number}.png", file.getvalue()

    first = discuss(rounds=1, uploads=list(pictures(range(15))))
    with pytest.raises(CouncilError, match="20 images"):
        propose(parent=first, uploads=list(pictures(range(15, 30))))


def test_a_members_discussion_gains_no_trust_from_being_resumed_by_a_command(loopback, member):
    with website() as site:
        site.pages["/inside"] = (200, {"Content-Type": "text/plain"}, b"Only for this network.")
        link = f"{site.url}/inside"
        options = {"mode": "verdict", "always_debate": True, "allow_unread_links": True}
        loopback.script = lambda call: (
            Answer(tool_calls=[("read_link", {"url": link})])
            if call.tools and not call.tool_results
            else None
        )
        discussion = propose(member, f"Is {link} sound?", from_command=False, **options)
        services.stop(discussion)
        services.resume(discussion, on_server=False)
        run(discussion)
    assert any("private" in result for call in loopback.calls for result in call.tool_results)
    assert "Only for this network" not in sent(loopback)
