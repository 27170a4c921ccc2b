"""What an export says, and to whom."""

import json
from html import unescape

import pytest
from django.core.files.base import ContentFile
from markdown_it import MarkdownIt

from discussions import services
from discussions.exports.files import render
from discussions.imports.importer import import_files
from discussions.models import Discussion
from discussions.transcript.document import document
from tests.discussions.exports import samples

pytestmark = pytest.mark.django_db
every_format = pytest.mark.parametrize("format", ["md", "html", "json"])
for_people = pytest.mark.parametrize("format", ["md", "html"])


def shown(discussion, format):
    text = render(discussion, discussion.owner, format)
    return unescape(MarkdownIt().render(text) if format == "md" else text)


def imported(owner, *discussions):
    files = [ContentFile(render(d, d.owner, "json").encode(), f"{d.pk}.json") for d in discussions]
    return [Discussion.objects.get(pk=outcome.id) for outcome in import_files(files, owner)]


@every_format
def test_a_follow_up_shows_its_thread_only_to_those_who_may_read_it(member, stranger, format):
    follow_up = samples.following(samples.verdict(member), site_access=1)
    words = "It says `shop/orders.py:32`."
    samples.say(follow_up, 1, "As the code says.", citations=samples.cited(words))
    for earlier in ("lose data", "Write each order"):
        assert earlier in render(follow_up, member, format)
    theirs = render(follow_up, stranger, format)
    for earlier in ("lose data", "Write each order", "characters read", "queue is flushed"):
        assert earlier not in theirs


def test_inherited_sources_are_listed_only_for_those_who_may_read_them(member, stranger):
    follow_up = samples.following(samples.verdict(member), site_access=1)
    assert [each["name"] for each in document(follow_up, member)["sources"]] == ["shop/orders.py"]
    assert document(follow_up, stranger)["sources"] == []


@every_format
def test_only_the_owner_is_shown_their_budget(member, stranger, format):
    reason = "Your budget of 77 dollars is spent."
    discussion = samples.stored(member, status="stopped", stop_reason=reason, site_access=1)
    discussion.infographics.create(status="failed", error=reason)
    assert render(discussion, member, format).count("77 dollars") == 2
    assert "77 dollars" not in render(discussion, stranger, format)


@for_people
def test_peoples_words_are_as_typed(format):
    question, remark = "Is *__init__.py* <b>needed</b>?\n# 12*40*52", "1. `a` & [b](c)\n    _d_"
    discussion = samples.stored(topic=question)
    samples.say(discussion, None, remark, "interjection")
    assert question in shown(discussion, format)
    assert remark in shown(discussion, format)


@for_people
def test_a_query_is_shown_with_its_result(format):
    text = shown(samples.verdict(), format)
    assert samples.QUERY["query"] in text
    assert samples.QUERY["result"] in text


@for_people
def test_one_speech_is_not_a_position_held(format):
    text = shown(samples.verdict(), format).partition("</style>")[0 if format == "md" else 2]
    assert "spoke once" in text.lower()
    assert "Scholar held" not in text


@pytest.mark.parametrize(
    ("status", "byline"), [("complete", "· 1 of 5 rounds"), ("queued", "· 5 rounds")]
)
def test_the_byline_counts_the_rounds_that_were_held(status, byline):
    discussion = samples.stored(rounds=5, status=status)
    samples.say(discussion, 1, "Yes.")
    samples.say(discussion, 1, "And", round=2, status="stopped")
    assert byline in render(discussion, None, "md")


def test_an_outdated_conclusion_is_kept_with_its_caveat_even_through_an_import(member):
    discussion = samples.review()
    discussion.turns.filter(kind="conclusion").update(outdated={"text": "…"}, error="No credit.")
    for each in (discussion, *imported(member, discussion)):
        assert document(each, each.owner)["summary"] == "Keep the monolith."
        assert "The conclusion is out of date. No credit." in render(each, each.owner, "md")


def test_tool_calls_survive_an_import(member):
    original = samples.verdict()
    [copy] = imported(member, original)
    calls = [
        json.loads(render(d, d.owner, "json"))["turns"][0]["toolCalls"] for d in (original, copy)
    ]
    assert calls[0] == calls[1]
    assert calls[1][1] == samples.QUERY


def test_an_imported_follow_up_keeps_no_copy_of_a_discussion_that_it_is_linked_to(member):
    first = samples.review()
    second = samples.following(first)
    [alone] = imported(member, second)
    assert document(alone, member)["follows"]["summary"] == "Keep the monolith."
    services.delete(*imported(member, first))
    alone.refresh_from_db()
    assert "monolith" not in render(alone, member, "json")
