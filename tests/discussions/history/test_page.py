import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from discussions.models import Access
from tests.benchmarks.stock import stock
from tests.discussions.exports import samples
from tests.discussions.exports.elements import assert_inert


@pytest.fixture
def page(client, member):
    client.force_login(member)
    return lambda **query: client.get(reverse("discussions:history"), query)


def listed(response):
    return [row["discussion"] for row in response.context["rows"]]


def test_other_peoples_matches_neither_show_nor_crowd_out_ones_own(page, member, stranger):
    stock(30, stranger, words_per_turn=20)
    own = samples.stored(member, topic="The one", created_at="2020-01-01T00:00Z")
    assert listed(page(q="the")) == [own]


def test_filters(page, member, stranger):
    own = samples.troubled(member)
    shared = samples.stored(stranger, site_access=Access.READ)
    assert listed(page()) == listed(page(mode="nonsense", page="x")) == [shared, own]
    assert listed(page(whose="shared")) == listed(page(status="complete")) == [shared]
    assert listed(page(whose="mine")) == listed(page(mode="debate")) == [own]
    assert "Nothing found" in page(q="zebra").text


def test_only_an_owner_is_offered_changes(page, member, stranger):
    own, shared = samples.verdict(member), samples.verdict(stranger)
    shared.shares.create(user=member, access=Access.TAKE_PART)
    html = page().text
    for name in ("rename", "delete", "infographic_create"):
        assert reverse(f"discussions:{name}", args=[own.pk]) in html
        assert reverse(f"discussions:{name}", args=[shared.pk]) + '"' not in html
    assert (
        reverse("discussions:infographic", args=[shared.pk, shared.infographics.get().pk]) in html
    )


def test_paging_keeps_the_search_and_queries_do_not_grow(page, member):
    stock(21, member, words_per_turn=20)
    with CaptureQueriesContext(connection) as full:
        assert "?q=question&amp;page=2" in page(q="question").text
    queries = len(full)
    with CaptureQueriesContext(connection) as single:
        assert len(listed(page(q="question", page=2))) == 1
    assert len(single) == queries


def test_typing_gets_only_the_results_with_hostile_text_inert(client, member):
    samples.hostile(member)
    client.force_login(member)
    html = client.get(reverse("discussions:history"), {"q": "alert"}, HTTP_HX_REQUEST="true").text
    assert "<mark>alert</mark>" in html
    assert_inert(html)
