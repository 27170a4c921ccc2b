"""The audit log as a page and as a CSV file, for superusers."""

import csv
import io
from collections.abc import AsyncIterator, Iterable, Sequence

from asgiref.sync import sync_to_async
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_safe

from audit.forms import FilterForm
from audit.log import Action, record
from audit.models import Entry
from councillib.db import release_connection
from councillib.text import as_cell
from councillib.views import SignedInRequest, page_for

PAGE_SIZE = 50
ROWS_A_CHUNK = 2_000
CSV_HEADER = ("id", "time", "user_id", "user", "action", "subject", "detail", "via", "address")


@require_safe
@page_for("is_superuser")
def show(request: SignedInRequest) -> HttpResponse:
    form, before = FilterForm(request.GET), request.GET.get("before", "")
    if before and not (before.isdecimal() and len(before) <= 18):
        raise Http404
    last = get_object_or_404(Entry, pk=before) if before else None
    found = _older(form.entries(), last, PAGE_SIZE + 1)
    context = {
        "form": form,
        "entries": found[:PAGE_SIZE],
        "has_newer": bool(last),
        "older_than": found[PAGE_SIZE - 1].pk if len(found) > PAGE_SIZE else None,
    }
    return render(request, "audit/log.html", context, status=400 if form.errors else 200)


@require_GET
def download(request: SignedInRequest) -> HttpResponseBase:
    if not request.user.is_superuser:
        raise PermissionDenied
    if not (form := FilterForm(request.GET)).is_valid():
        return show(request)
    record(None, Action.EXPORT, "the audit log", "CSV, filtered" if form.has_changed() else "CSV")
    headers = {
        "Content-Disposition": 'attachment; filename="council-audit.csv"',
        "Cache-Control": "no-store",
    }
    return StreamingHttpResponse(
        _chunks(form.entries()), content_type="text/csv; charset=utf-8", headers=headers
    )


def _older(rows: QuerySet[Entry], last: Entry | None, count: int) -> list[Entry]:
    """Returns the next ones, newest first. An offset would shift as entries are added."""
    if last:
        rows = rows.filter(at__lte=last.at).exclude(at=last.at, pk__gte=last.pk)
    return list(rows.order_by("-at", "-pk")[:count])


async def _chunks(rows: QuerySet[Entry]) -> AsyncIterator[str]:
    """Is asynchronous, because Django would read an ordinary generator to its end first."""

    @sync_to_async
    def chunk_after(last: Entry | None) -> tuple[str, Entry | None]:
        found = _older(rows, last, ROWS_A_CHUNK)
        release_connection()
        return _lines(map(_cells, found)), found[-1] if len(found) == ROWS_A_CHUNK else None

    # The byte-order mark tells Excel that it is UTF-8.
    yield f"\ufeff{_lines([CSV_HEADER])}"
    last = None
    while True:
        text, last = await chunk_after(last)
        yield text
        if last is None:
            return


def _cells(entry: Entry) -> list[object]:
    texts = map(as_cell, (entry.actor, entry.action, entry.subject, entry.detail, entry.via))
    return [entry.pk, entry.at.isoformat(timespec="seconds"), entry.actor_id, *texts, entry.address]


def _lines(rows: Iterable[Sequence[object]]) -> str:
    csv.writer(output := io.StringIO()).writerows(rows)
    return output.getvalue()
