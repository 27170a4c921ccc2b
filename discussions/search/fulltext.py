"""Full-text search over titles, topics and turns, on SQLite's FTS5 or PostgreSQL's tsvector.

The index holds each discussion's distinct words. Triggers note what has changed, and a search
first catches up, so a running turn pays nothing for being searchable.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Func, IntegerField, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.lookups import In
from django.utils.html import escape
from django.utils.safestring import SafeString

from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion, Turn
from discussions.search.words import fold, is_prefix, matches, terms_in, words_in

BATCH = 400
MANY_MATCHES = 3_000
# PostgreSQL refuses a tsvector of a megabyte. No real discussion has so many distinct words.
MOST_BYTES = 900_000
INDEXING_LOCK = 0x5EA2C4
LEAD, SNIPPET_LENGTH = 60, 220


@dataclass(frozen=True)
class Snippet:
    """A passage that matched. `speaker` is empty for the topic or the title."""

    speaker: str
    text: str
    marks: Sequence[tuple[int, int]]

    @property
    def html(self) -> SafeString:
        pieces, position = [], 0
        for start, end in self.marks:
            before, word = escape(self.text[position:start]), escape(self.text[start:end])
            pieces.append(f"{before}<mark>{word}</mark>")
            position = end
        return SafeString("".join(pieces) + escape(self.text[position:]))


class Passage(NamedTuple):
    speaker: str
    text: str
    is_markdown: bool


@dataclass(frozen=True)
class Hit:
    discussion: Discussion
    snippet: Snippet


def matching(discussions: QuerySet[Discussion], query: str) -> QuerySet[Discussion]:
    """Returns those that hold every word of the query, or a word that begins with it."""
    terms = terms_in(query)
    if not terms:
        return discussions.none()
    catch_up()
    if connection.vendor == "sqlite":
        return _in_fts5(
            discussions, " ".join(f'"{term}"' + "*" * is_prefix(term) for term in terms)
        )
    expression = " & ".join(f"'{term}'" + ":*" * is_prefix(term) for term in terms)
    sql = "SELECT discussion_id FROM discussions_search WHERE words @@ %s::tsquery"
    return discussions.filter(pk__in=RawSQL(sql, [expression]))


def hits(discussions: Sequence[Discussion], query: str) -> list[Hit]:
    """Returns each with the passage that holds most of the query."""
    terms = terms_in(query)
    passages = {each.pk: [Passage("", each.topic, is_markdown=False)] for each in discussions}
    for pk, name, kind, text in _turns(list(passages) if terms else []):
        passages[pk].append(Passage(name, text, is_markdown=not Kind(kind).is_typed))
    return [Hit(each, _best(passages[each.pk], terms)) for each in discussions]


def highlighted(text: str, query: str) -> SafeString:
    return Snippet("", text, matches(text, terms_in(query))).html


def catch_up() -> None:
    """Indexes what has changed. Calling it now and then spares the next search the wait."""
    while _due():
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [INDEXING_LOCK])
            if due := _due():
                _index(list(set(due.values())))
                _delete("discussions_search_due", "id", list(due))


def rebuild() -> None:
    """Indexes everything afresh, and each discussion once, however many of its rows are due."""
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM discussions_search_due")
        cursor.execute(
            "INSERT INTO discussions_search_due (discussion_id)"
            " SELECT id FROM discussions_discussion"
        )
    catch_up()


def _in_fts5(discussions: QuerySet[Discussion], expression: str) -> QuerySet[Discussion]:
    """Chooses the query plan, since SQLite cannot tell a common word from a rare one."""
    entries = "SELECT rowid FROM discussions_search_words(%s)"
    with connection.cursor() as cursor:
        cursor.execute(f"{entries} LIMIT 1 OFFSET %s", [expression, MANY_MATCHES])
        is_common = cursor.fetchone() is not None
    if not is_common:
        ids = f"SELECT discussion_id FROM discussions_search WHERE id IN ({entries})"
        return discussions.filter(pk__in=RawSQL(ids, [expression]))
    # Walks the discussions from the newest, and stops once a page is full.
    own_entry = "(SELECT id FROM discussions_search WHERE discussion_id = %(expressions)s)"
    entry = Func("pk", template=own_entry, output_field=IntegerField())
    return discussions.filter(In(entry, RawSQL(entries, [expression])))


def _due() -> dict[int, str]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT id, discussion_id FROM discussions_search_due ORDER BY id LIMIT %s", [BATCH]
        )
        return dict(cursor.fetchall())


def _index(ids: list[str]) -> None:
    rows = Discussion.objects.filter(pk__in=ids).order_by().values_list("pk", "title", "topic")
    texts = {pk: [title, topic] for pk, title, topic in rows}
    for pk, _, _, text in _turns(list(texts)):
        texts[pk].append(text)
    entries = [(_within_limit(words_in(" ".join(parts))), pk) for pk, parts in texts.items()]
    _delete("discussions_search", "discussion_id", ids)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(
                "INSERT INTO discussions_search (discussion_id) VALUES (%s)", list(zip(texts))
            )
            sql = (
                "INSERT INTO discussions_search_words (rowid, words)"
                " SELECT id, %s FROM discussions_search WHERE discussion_id = %s"
            )
        else:
            sql = (
                "INSERT INTO discussions_search (words, discussion_id)"
                " VALUES (array_to_tsvector(string_to_array(%s, ' ')), %s)"
            )
        cursor.executemany(sql, entries)


def _delete(table: str, column: str, values: Sequence[int | str]) -> None:
    with connection.cursor() as cursor:
        places = ", ".join(["%s"] * len(values))
        cursor.execute(f"DELETE FROM {table} WHERE {column} IN ({places})", values)


def _within_limit(words: list[str]) -> str:
    text = " ".join(words)
    if len(text) * 8 <= MOST_BYTES:
        return text
    sizes = accumulate(len(word.encode()) + 4 for word in words)
    return " ".join(words[: sum(size <= MOST_BYTES for size in sizes)])


def _turns(ids: list[str]) -> Iterator[tuple[str, str, str, str]]:
    turns = Turn.objects.filter(discussion__in=ids).exclude(status=TurnStatus.RUNNING)
    rows = turns.exclude(kind=Kind.TITLE).order_by("discussion_id", "key")
    return iter(rows.values_list("discussion_id", "name", "kind", "text"))


def _best(passages: list[Passage], terms: Sequence[str]) -> Snippet:
    def held(passage: Passage) -> int:
        folded = fold(passage.text)
        return sum(term in folded for term in terms)

    for passage in sorted(passages, key=held, reverse=True):
        if not held(passage):
            break
        text = _plain_near(passage.text, terms) if passage.is_markdown else passage.text
        line = " ".join(text.split())
        if found := matches(line, terms):
            return _around(passage.speaker, line, found[0][0], terms)
    return _around("", " ".join(passages[0].text.split()), 0, terms)


def _plain_near(markdown: str, terms: Sequence[str]) -> str:
    """Returns the words of the paragraphs around the first match, which are all that is parsed."""
    # A list with no search starts sooner without the parser.
    from discussions.transcript.plain_text import plain_text

    if not (found := matches(markdown, terms)):
        return ""
    start = max(markdown.rfind("\n\n", 0, found[0][0]), 0)
    end = markdown.find("\n\n", found[0][0] + 2 * SNIPPET_LENGTH)
    open_fence = "```" * (markdown.count("```", 0, start) % 2)
    return "…" * (start > 0) + plain_text(open_fence + markdown[start : end if end > 0 else None])


def _around(speaker: str, line: str, at: int, terms: Sequence[str]) -> Snippet:
    start = 0 if at <= LEAD else max(line.find(" ", at - LEAD, at) + 1, at - LEAD)
    end = start + SNIPPET_LENGTH
    if end < len(line):
        end = max(line.rfind(" ", start, end), end - 20)
    text = "…" * (start > 0) + line[start:end] + "…" * (end < len(line))
    return Snippet(speaker, text, matches(text, terms))
