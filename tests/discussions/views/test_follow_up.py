"""The follow-up page."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from discussions import services
from discussions.models import Access, Discussion
from discussions.start.options import Options
from tests.discussions.driving import propose

ESTIMATE = reverse("discussions:estimate")
SEAT = ("councilor_id", "role", "backend", "model", "character")


@pytest.fixture(autouse=True)
def signed_in(client, owner, loopback):
    loopback.use("anthropic", "google")
    client.force_login(owner)


def ended(user, **options):
    discussion = propose(user, from_command=False, **options)
    Discussion.objects.filter(pk=discussion.pk).update(status="complete")
    discussion.refresh_from_db()
    return discussion


def address(discussion):
    return reverse("discussions:follow_up", args=[discussion.pk])


def passed_on(discussion):
    return Options().after(discussion.options, same_person=True)


def untouched(client, parent):
    page = client.get(address(parent)).context
    shown = {name: page["form"][name].value() for name in ("mode", "rounds")}
    return shown | {"councilors": page["chosen"], "follows": parent.pk, "topic": "And then?"}


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "debate", "rounds": 4, "backend": "google", "cost_cap": 3, "web_search": True},
        {"mode": "freeform", "councilors": ["critic"], "summary": False, "effort": "low"},
        {"mode": "verdict", "roles": {"scholar": "critic"}},
        {"mode": "decide", "councilors": ["critic", "creative"]},
    ],
)
def test_left_untouched_it_inherits_as_the_command_does(client, owner, options):
    parent = ended(owner, **options)
    client.post(address(parent), untouched(client, parent))
    asked = parent.follow_ups.get()
    expected = propose(owner, parent=parent)
    assert passed_on(asked) == passed_on(expected)
    assert list(asked.seats.values_list(*SEAT)) == list(expected.seats.values_list(*SEAT))


def test_it_takes_files_another_mode_other_seats_and_a_cap(client, owner):
    parent = ended(owner)
    chosen = {"mode": "debate", "councilors": ["critic"], "cost_cap": "2"}
    files = {"files": SimpleUploadedFile("new.txt", b"Rent rose.")}
    client.post(address(parent), untouched(client, parent) | chosen | files)
    asked = parent.follow_ups.get()
    assert (asked.mode, asked.options.cap) == ("debate", 2)
    assert asked.seats.councilors().get().councilor_id == "critic"
    assert asked.attachments.get().name == "new.txt"


def test_the_estimate_counts_what_is_inherited(client, owner):
    def estimate(parent, **more):
        return client.post(ESTIMATE, untouched(client, parent) | more)

    plain = ended(owner, backend="google")
    laden = ended(owner, backend="google", uploads=[("a.txt", b"The rent is due.\n" * 5000)])
    assert estimate(plain).context["estimate"].low < estimate(laden).context["estimate"].low
    assert "The text goes to Google." in estimate(plain).text
    assert "for 1 model call." in estimate(plain, ask="critic", infographic="on").text


def test_a_quick_question_ignores_the_fields_that_it_hides(client, owner):
    parent = ended(owner, mode="debate")
    assert client.get(address(parent), {"ask": "chair"}).context["asked"] == "chair"
    sent = untouched(client, parent) | {"ask": "critic", "mode": "review", "councilors": ["law"]}
    client.post(address(parent), sent)
    asked = parent.follow_ups.get()
    assert (asked.mode, asked.options.mode) == ("quick", "debate")
    assert asked.seats.get().name == "The Critic"


def test_suggest_stays_on_a_forced_backend(client, owner, loopback):
    client.post(reverse("discussions:suggest"), untouched(client, ended(owner, backend="google")))
    assert [call.model[:6] for call in loopback.calls] == ["gemini"]


def test_it_says_who_will_see_it(client, owner, member, stranger):
    parent = ended(owner)
    assert "this is not shared" in client.get(address(parent)).text
    services.share(parent, member, Access.TAKE_PART)
    services.share(parent, stranger, Access.READ)
    assert "member and stranger" in client.get(address(parent)).text
    sent = untouched(client, parent)
    client.force_login(member)
    assert "private to you" in client.get(address(parent)).text
    assert "stranger" not in client.get(address(parent)).text
    client.force_login(stranger)
    assert client.post(ESTIMATE, sent).status_code == 404


def test_a_late_interjection_without_a_script_opens_it_with_the_words(client, owner):
    parent = ended(owner)
    page = client.post(reverse("discussions:interject", args=[parent.pk]), {"text": "Wait <b>"})
    assert "Wait &lt;b&gt;</textarea>" in page.text
    assert not parent.follow_ups.exists()
