"""What the council was given to read, as it was read."""

from functools import partial
from itertools import islice

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.html import format_html_join
from django.views.decorators.http import require_safe

from councillib.documents.source import Source
from councillib.text import printable
from councillib.views import person
from discussions import threads
from discussions.access import Permission
from discussions.exports.downloads import as_picture
from discussions.views.access import find

SOURCES_A_PAGE = 100
LINES_A_PAGE = 400
LINES_BEFORE = 40
LONGEST_LINE = 20_000
# Room for the lines before the cited one, however long they are.
CHARACTERS_A_PAGE = (LINES_BEFORE + 10) * LONGEST_LINE


@require_safe
def sources(request: HttpRequest, pk: str) -> HttpResponse:
    discussion = find(request, pk, Permission.SEE_QUESTION)
    words = printable(request.GET.get("q", ""))[:200].strip()
    rows = threads.attachments(discussion, person(request)).filter(name__icontains=words)
    page = Paginator(rows, SOURCES_A_PAGE).get_page(request.GET.get("page"))
    context = {"discussion": discussion, "page": page, "words": words}
    return render(request, "discussions/sources.html", context)


@require_safe
def source(request: HttpRequest, pk: str) -> HttpResponse:
    """Shows a window of lines, which opens a little above the cited ones."""
    discussion = find(request, pk, Permission.SEE_QUESTION)
    name = printable(request.GET.get("name", ""))
    row = threads.attachments(discussion, person(request)).filter(name=name).last()
    if row is None:
        raise Http404
    cited = _number(request, "line")
    first, window, total = row.read(
        partial(_window, _number(request, "from") or cited - LINES_BEFORE)
    )
    last = first + len(window) - 1
    marked = range(cited, max(cited, _number(request, "end")) + 1)
    context = {
        "discussion": discussion,
        "source": row,
        "lines": format_html_join(
            "",
            '<p id="L{0}" data-line="{0}"><{1} dir="auto">{2}</{1}></p>',
            (
                (number, "mark" if number in marked else "span", text)
                for number, text in enumerate(window, first)
            ),
        ),
        "first": first,
        "last": last,
        "total": total,
        "before": max(1, first - LINES_A_PAGE) if first > 1 else None,
        "after": last + 1 if last < total else None,
    }
    return render(request, "discussions/source.html", context)


@require_safe
def source_image(request: HttpRequest, pk: str, source_id: int) -> HttpResponse:
    rows = threads.attachments(find(request, pk, Permission.SEE_QUESTION), person(request))
    row = get_object_or_404(rows, pk=source_id, kind="image")
    return as_picture(bytes(row.content.image), row.content.media_type, f"source-{row.pk}")


def _window(first: int, source: Source) -> tuple[int, list[str], int]:
    """Returns the first line's number, a page of lines, and the number of lines in all."""
    total = source.line_count
    first = max(1, min(first, total))
    lines, room = [], CHARACTERS_A_PAGE
    for line in map(_shortened, islice(source.lines_from(first), LINES_A_PAGE)):
        lines.append(line)
        if (room := room - len(line)) < 0:
            break
    return first, lines, total


def _shortened(line: str) -> str:
    more = len(line) - LONGEST_LINE
    return f"{line[:LONGEST_LINE]} … and {more:,} more characters" if more > 0 else line


def _number(request: HttpRequest, name: str) -> int:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 12 else 0
