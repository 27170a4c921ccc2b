"""The History page: a searchable list of the discussions that a person may read."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Prefetch, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from councillib.views import PageRequest, person
from discussions import history as listing
from discussions.access import NEUTRAL_REASON
from discussions.formats.registry import mode_choices
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Infographic, Seat, Status, Turn
from discussions.search import fulltext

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
def history(request: PageRequest) -> HttpResponse:
    user, form = person(request), Filters(request.GET)
    form.is_valid()
    given = {name: value for name, value in form.cleaned_data.items() if value}
    number, words = given.pop("page", 1), given.pop("q", "")
    page = listing.page(
        listing.find(user, words, **given), words, PAGE_SIZE, (number - 1) * PAGE_SIZE
    )
    context = {
        "form": form,
        "rows": _rows(user, page),
        "is_filtered": bool(given or words),
        "neutral_reason": NEUTRAL_REASON,
        "page": number,
        "has_older": page.has_more,
    }
    only_results = bool(request.htmx) and not request.htmx.history_restore_request
    return render(request, "discussions/history.html" + "#results" * only_results, context)


def _rows(user: User, page: listing.Page) -> list[dict[str, Any]]:
    discussions, query = page.discussions, page.words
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
            "mine": hit.discussion.owner_id == user.pk,
            "concluded": hit.discussion.pk in concluded,
        }
        for hit in page.hits()
    ]
