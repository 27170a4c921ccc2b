"""The forms for a decision and its outcome, the Decisions page and the track record."""

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from councillib.errors import CouncilError
from councillib.views import PageRequest, person
from decisions import record_pages, records, track_record
from decisions.record_forms import DecisionForm, OutcomeForm, RecordForm
from discussions.access import Permission
from discussions.models import Discussion
from discussions.search.fulltext import highlighted
from discussions.views.access import find

PAGE_SIZE = 20


class Filters(forms.Form):
    """A value that makes no sense is ignored."""

    q = forms.CharField(required=False)
    show = forms.ChoiceField(
        required=False,
        choices=[("", "All"), ("due", "Due"), ("open", "No outcome yet"), ("reviewed", "Reviewed")],
    )
    page = forms.IntegerField(required=False, min_value=1, max_value=10**6)


@require_http_methods(["GET", "HEAD", "POST"])
def decide(request: PageRequest, pk: str) -> HttpResponse:
    return _edit(request, find(request, pk, Permission.DECIDE), DecisionForm, "decision_form")


@require_http_methods(["GET", "HEAD", "POST"])
def outcome(request: PageRequest, pk: str) -> HttpResponse:
    discussion = find(request, pk, Permission.DECIDE)
    if not records.decision_of(discussion):
        raise Http404
    return _edit(request, discussion, OutcomeForm, "outcome_form")


@require_safe
def decisions(request: PageRequest) -> HttpResponse:
    user, form = person(request), Filters(request.GET)
    form.is_valid()
    words, show = form.cleaned_data.get("q", ""), form.cleaned_data.get("show", "")
    number, found = form.cleaned_data.get("page") or 1, records.search(user, words)
    if show:
        found = found.due() if show == "due" else found.filter(reviewed_at__isnull=show == "open")
    rows = records.page(found, PAGE_SIZE + 1, (number - 1) * PAGE_SIZE)
    context = {
        "form": form,
        "rows": [
            {
                "decision": each,
                "title": highlighted(str(each.discussion), words),
                "option": highlighted(each.option, words),
                "summary": highlighted((each.outcome or each.reason)[:400], words),
            }
            for each in rows[:PAGE_SIZE]
        ],
        "is_filtered": bool(words or show),
        "page": number,
        "has_more": len(rows) > PAGE_SIZE,
    }
    only_results = bool(request.htmx) and not request.htmx.history_restore_request
    return render(request, "decisions/list.html" + "#results" * only_results, context)


@require_safe
def track(request: PageRequest) -> HttpResponse:
    context = {"record": track_record.of(person(request)), "fewest": track_record.FEWEST_RANKED}
    return render(request, "decisions/track_record.html", context)


def _edit(
    request: PageRequest, discussion: Discussion, kind: type[RecordForm], template: str
) -> HttpResponse:
    """Serves a form to the discussion's page, or as a page of its own, and saves it."""
    user = person(request)
    if request.htmx and "cancel" in request.GET:
        return _card(request, discussion, None)
    if request.method != "POST":
        name = f"decisions/{template}.html" + "#form" * bool(request.htmx)
        return render(request, name, {"discussion": discussion, "form": kind(discussion, user)})
    problem = None
    try:
        decision = kind(discussion, user, request.POST).save()
    except CouncilError as error:
        problem = error
    if request.htmx:
        return _card(request, discussion, problem)
    if problem:
        return render(request, "refused.html", {"reason": problem}, status=400)
    return redirect(decision)


def _card(
    request: PageRequest, discussion: Discussion, problem: CouncilError | None
) -> HttpResponse:
    """Returns the card as it stands, and closes the form unless there is a problem to show."""
    context = {
        "discussion": discussion,
        "is_owner": True,
        "record": record_pages.card(discussion),
        "problem": problem,
        "is_stale": isinstance(problem, records.StaleError),
    }
    return render(request, "decisions/record_saved.html", context)
