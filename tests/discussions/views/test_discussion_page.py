import re
from decimal import Decimal

import pytest
from django.urls import reverse

from councillib.documents.source import Source
from discussions.access import level_of
from discussions.models import Access, Attachment, Discussion
from tests.discussions.driving import discuss, propose
from tests.loopback import Answer

HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def signed_in(client, owner, loopback):
    loopback.use("anthropic")
    client.force_login(owner)


def route(name, discussion, *more):
    return reverse(f"discussions:{name}", args=[discussion.pk, *more])


def test_the_conclusion_comes_first_once_there_is_one(client, owner):
    finished = client.get(route("detail", discuss(owner, mode="review"))).text
    assert finished.index("<h2>Conclusion") < finished.index("<h2>Ranking")
    assert finished.index("<h2>Ranking") < finished.index("Round 1")
    waiting = client.get(route("detail", propose(owner, from_command=False))).text
    assert waiting.index('id="transcript"') < waiting.index('id="outcome"')
    assert "starts by itself" in waiting


def test_a_failed_turn_is_explained_and_can_be_retried(client, owner, loopback):
    loopback.queue(Answer(refuse="no_credit"))
    discussion = discuss(owner, rounds=1)
    retry = route("retry", discussion, discussion.turns.get(status="failed").pk)
    page = client.get(route("detail", discussion)).text
    assert "The Strategist could not finish" in page
    assert retry in page
    client.post(retry)
    assert Discussion.objects.get().status == "queued"


def test_no_retry_is_offered_that_would_be_refused(client, owner, loopback):
    loopback.queue(Answer(refuse="no_credit"))
    verdict = discuss(owner, mode="verdict")
    assert verdict.turns.get(status="failed").kind == "triage"
    loopback.queue(Answer(refuse="no_credit"))
    imported = discuss(owner, rounds=1)
    Discussion.objects.filter(pk=imported.pk).update(imported={"from": "a file"})
    for discussion in (verdict, imported):
        page = client.get(route("detail", discussion)).text
        assert "no credit" in page
        assert "Retry this turn" not in page


def test_a_cap_too_low_for_one_call_can_be_raised(client, owner):
    discussion = discuss(owner, councilors=["creative"], cost_cap=Decimal("0.01"))
    assert "Resume with this cap" in client.get(route("detail", discussion)).text
    refused = client.post(route("resume", discussion), {"cost_cap": "-1"}, headers=HTMX)
    assert "cap must be" in refused.text
    client.post(route("resume", discussion), {"cost_cap": "5"})
    discussion.refresh_from_db()
    assert (discussion.status, discussion.options.cap) == ("queued", 5)


def test_a_late_interjection_is_offered_as_a_follow_up(client, owner):
    address = route("interject", discuss(owner, rounds=1))
    response = client.post(address, {"text": "Wait."}, headers=HTMX)
    assert "as a follow-up" in response.text
    assert "HX-Trigger" not in response


@pytest.mark.parametrize(
    ("wanted", "honoured"),
    [("/history/?q=a", True), ("//example.com/", False), ("https://example.com", False)],
)
def test_only_a_next_on_this_site_is_honoured(client, owner, wanted, honoured):
    discussion = propose(owner)
    response = client.post(route("rename", discussion), {"title": "Named", "next": wanted})
    assert response.url == (wanted if honoured else discussion.get_absolute_url())
    assert Discussion.objects.get().title == "Named"


def test_sharing_by_name_and_with_the_site(client, owner, member, stranger):
    discussion = propose(owner)
    client.post(route("share", discussion), {"username": "MEMBER", "access": 3})
    assert level_of(member, discussion) == Access.TAKE_PART
    for nobody in ("", "nobody"):
        response = client.post(route("share", discussion), {"username": nobody, "access": 1})
        assert "Nobody here is called" in response.text
    assert level_of(stranger, discussion) == Access.NONE
    client.post(route("share", discussion), {"access": 1})
    assert level_of(stranger, discussion) == Access.READ


def test_a_citation_opens_its_lines(client, owner, loopback):
    text = "".join(f"<b>line {number}</b>\n" for number in range(1, 5001))
    loopback.script = lambda call: "See big.txt:3000-3001 for it."
    discussion = discuss(owner, rounds=1, uploads=[("big.txt", text.encode())])
    page = client.get(route("detail", discussion)).text
    link = re.search(r'class="citation" href="([^"#]+)#L3000"', page)[1]
    lines = client.get(link.replace("&amp;", "&")).text
    marked = re.findall(r"<mark[^>]*>(.*?)</mark>", lines)
    assert marked == [f"&lt;b&gt;line {number}&lt;/b&gt;" for number in (3000, 3001)]
    assert lines.count("data-line") == 400


@pytest.mark.parametrize("line", ["0", "-4", "x", "99999999", "9" * 5000])
def test_any_line_number_opens_the_source(client, owner, line):
    discussion = propose(owner)
    Attachment.objects.attach([Source("a.txt", "file", "one\ntwo\n", 8)], discussion)
    assert "two" in client.get(route("source", discussion), {"name": "a.txt", "line": line}).text


def test_downloads_and_pictures_are_inert(client, owner):
    discussion = propose(owner)
    page = client.get(route("download", discussion, "html"))
    assert page["Content-Disposition"].startswith("attachment")
    assert client.get(route("download", discussion, "exe")).status_code == 404
    picture = discussion.infographics.create(status="complete", media_type="image/svg+xml")
    assert client.get(route("infographic", discussion, picture.pk))["Content-Type"] == "image/png"


def test_a_longer_discussion_takes_no_more_queries(client, owner, django_assert_max_num_queries):
    address = route("detail", discuss(owner, mode="debate", rounds=5))
    with django_assert_max_num_queries(16):
        client.get(address)
