from importlib import import_module

import pytest
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from discussions.models import Discussion, Turn
from discussions.search import fulltext
from tests.discussions.exports.samples import say, stored

pytestmark = pytest.mark.django_db


def found(query):
    return list(fulltext.matching(Discussion.objects.all(), query))


def rows(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return [row[0] for row in cursor.fetchall()]


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("A Café in Zürich", "cafe ZURICH", ["Café", "Zürich"]),
        ("A cafe\u0301 nearby", "café", ["cafe\u0301"]),
        ("Die Straße in Łódź", "strasse lodz", ["Straße", "Łódź"]),
        ("我们应该用微服务吗？", "微服务", ["微服务"]),
        ("我们应该用微服务吗？", "服务", ["服务"]),
        ("用Kubernetes部署", "kube 用", ["用Kubernetes"]),
        ("마이크로서비스를 도입", "서비스", ["서비스"]),
        ("مَرْحَبًا بكم", "مرحبا", ["مَرْحَبًا"]),
        ("हिन्दी में उत्तर", "हिन्दी", ["हिन्दी"]),
        ("Call save_order() NOT near", 'save_order "NOT" NEAR(*', ["save", "order", "NOT", "near"]),
    ],
)
def test_finds_and_marks(text, query, marked):
    stored(topic="Something else")
    say(discussion := stored(), 1, text)
    [hit] = fulltext.hits(found(query), query)
    assert (hit.discussion, hit.snippet.speaker) == (discussion, "The Strategist")
    assert [hit.snippet.text[start:end] for start, end in hit.snippet.marks] == marked


@pytest.mark.parametrize("many", [0, 100], ids=["as common words", "as rare words"])
def test_every_word_must_be_somewhere_in_the_discussion(monkeypatch, many):
    monkeypatch.setattr(fulltext, "MANY_MATCHES", many)
    stored(title="Pricing")
    discussion = stored(title="Pricing", topic="What about tiers?")
    say(discussion, 1, "Charge annually.")
    assert found("annual pricing tiers") == [discussion]
    assert found("annual monthly") == found("nnual") == found("?!") == []


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.text(st.characters() | st.sampled_from("\"'*:&|!()\\%\0\ud800")))
def test_any_query_is_safe(query):
    assert found(query) == []


def test_a_snippet_is_short_and_escaped():
    say(stored(), 1, "word " * 100 + "<img src=x> needle & more " + "word " * 100)
    [hit] = fulltext.hits(found("needle"), "needle")
    assert "&lt;img src=x&gt; <mark>needle</mark> &amp; more" in hit.snippet.html
    assert hit.snippet.text.startswith("…word") and hit.snippet.text.endswith("word…")


def test_the_index_follows_renames_and_deletes():
    discussion = stored(title="Before")
    assert found("before") == [discussion]
    Discussion.objects.update(title="After")
    assert (found("before"), found("after")) == ([], [discussion])
    deleted = discussion.pk
    discussion.delete()
    # Other tests leave entries behind on PostgreSQL, where emptying a table fires no trigger.
    assert deleted not in rows("SELECT discussion_id FROM discussions_search")
    stored(title="Another")
    assert found("after") == []


def test_checkpoints_are_not_indexed_until_the_turn_ends():
    discussion = stored()
    fulltext.catch_up()
    say(discussion, 1, "", status="running")
    Turn.objects.update(text="Streaming zebra")
    assert rows("SELECT id FROM discussions_search_due") == []
    Turn.objects.update(status="stopped")
    assert found("zebra") == [discussion]


def test_a_discussion_with_more_words_than_an_index_entry_holds_is_still_found():
    discussion = stored(topic="Logs " + " ".join(f"{n:040x}" for n in range(30_000)))
    assert found("logs") == [discussion]


def test_no_migration_has_dropped_the_triggers():
    expected = import_module("discussions.migrations.0002_search").TRIGGERS
    present = rows(
        "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        if connection.vendor == "sqlite"
        else "SELECT tgname FROM pg_trigger"
    )
    assert set(expected) <= set(present)
