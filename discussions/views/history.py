"""The History page: a searchable list of the discussions that a person may read."""

from typing import Any

from django import forms
from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from discussions import access, infographics
from discussions.formats.registry import mode_choices
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion, Infographic, Seat, Status, Turn
from discussions.search import fulltext
from discussions.views.access import is_fragment, person

PAGE_SIZE = 20


class Filters(forms.Form):
    """A value that makes no sense is ignored."""

    q = forms.CharField(required=False)
    whose = forms.ChoiceField(
        required=False, choices=[("", "Everyone’s"), ("mine", "Mine"), ("shared", "Shared with me")]
    )
    mode = forms.ChoiceField(required=False, choices=[("", "Any mode"), *mode_choices()])
    status = forms.ChoiceField(required=False, choices=[("", "Any status"), *Status.choices])
    page = forms.IntegerField(required=False, min_value=1, max_value=10**6)


@require_safe
@never_cache
def history(request: HttpRequest) -> HttpResponse:
    # Gives up on drawings whose process died, or their rows would wait for ever.
    infographics.pending()
    form = Filters(request.GET)
    form.is_valid()
    given = {name: value for name, value in form.cleaned_data.items() if value}
    page = given.pop("page", 1)
    # One more than a page shows whether there is another, without counting them all.
    found = list(_found(request, given)[(page - 1) * PAGE_SIZE : page * PAGE_SIZE + 1])
    context = {
        "form": form,
        "rows": _rows(request, found[:PAGE_SIZE], given.get("q", "")),
        "is_filtered": bool(given),
        "page": page,
        "has_older": len(found) > PAGE_SIZE,
    }
    only_results = is_fragment(request) and "HX-History-Restore-Request" not in request.headers
    return render(request, "discussions/history.html" + "#results" * only_results, context)


def _found(request: HttpRequest, given: dict[str, Any]) -> QuerySet[Discussion]:
    user, whose = person(request), given.get("whose")
    found = access.owned(user) if whose == "mine" else access.visible(user)
    if whose == "shared":
        found = found.exclude(owner=user)
    found = found.filter(**{name: given[name] for name in ("mode", "status") if name in given})
    found = found.defer("imported", "notices")
    return fulltext.matching(found, given["q"]) if "q" in given else found


def _rows(request: HttpRequest, discussions: list[Discussion], query: str) -> list[dict[str, Any]]:
    prefetch_related_objects(
        discussions,
        "owner",
        Prefetch("seats", Seat.objects.councilors(), to_attr="councilors"),
        Prefetch("infographics", Infographic.objects.defer("image"), to_attr="pictures"),
    )
    conclusions = Turn.objects.filter(
        discussion__in=discussions, key=Kind.CONCLUSION, status=TurnStatus.COMPLETE
    )
    concluded = set(conclusions.order_by().values_list("discussion_id", flat=True))
    return [
        {
            "discussion": hit.discussion,
            "title": fulltext.highlighted(str(hit.discussion), query),
            "snippet": hit.snippet if hit.snippet.text != str(hit.discussion) else None,
            "mine": hit.discussion.owner_id == request.user.pk,
            "concluded": hit.discussion.pk in concluded,
        }
        for hit in fulltext.hits(discussions, query)
    ]
