"""What can be taken to the council by choice: related decisions, background, the team's words."""

from dataclasses import replace

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from councillib.views import PageRequest, SignedInRequest, page_for, person
from decisions import background, notes, records
from decisions.background_form import BackgroundForm
from decisions.related import related as related_to
from discussions.access import Permission
from discussions.models import Discussion
from discussions.views import follow_up
from discussions.views.access import find

ON_THE_TEAM = "The team has responded, in the attached note. Does it change your recommendation?"
ON_THE_OUTCOME = (
    "The attached record says what we decided, what we expected and what happened. In the light "
    "of the actual figures, what did we get wrong, and what should we do now?"
)


@require_POST
def related(request: PageRequest) -> HttpResponse:
    """Offers decisions like the question. It is a POST so that no log holds the question."""
    found = related_to(person(request), request.POST.get("topic", ""))
    return render(request, "decisions/related.html", {"offered": map(notes.of_decision, found)})


@require_safe
def reconvene(request: PageRequest, pk: str) -> HttpResponse:
    """Opens the follow-up page with the chosen views and comments, or with the outcome."""
    discussion = find(request, pk, Permission.FOLLOW_UP)
    if "outcome" in request.GET:
        return _with_the_outcome(request, discussion)
    chosen = (set(request.GET.getlist(name)) for name in ("views", "comments"))
    if note := notes.of_team(discussion, person(request), *chosen):
        heading = "Reconvene with the team’s words"
        return follow_up.page(request, discussion, ON_THE_TEAM, [note], heading=heading)
    messages.warning(request, "First tick the views and comments that the council should hear.")
    return redirect(f"{discussion.get_absolute_url()}#team")


@require_http_methods(["GET", "HEAD", "POST"])
@page_for("is_active")
def standing_background(request: SignedInRequest) -> HttpResponse:
    owners: dict[str, User | None] = {"own": request.user}
    if request.user.is_staff:
        owners["site"] = None
    forms = {}
    for name, owner in owners.items():
        sent = request.POST if f"{name}-text" in request.POST else None
        form = BackgroundForm(sent, prefix=name, initial={"text": background.text_of(owner)})
        if form.is_valid():
            background.save(owner, form.cleaned_data["text"])
            messages.success(request, "The background is saved.")
            return redirect("decisions:background")
        forms[name] = form
    context = {"forms": forms, "site_text": background.text_of(None)}
    return render(request, "decisions/background.html", context)


def _with_the_outcome(request: PageRequest, discussion: Discussion) -> HttpResponse:
    if not (decision := records.decision_of(discussion)):
        messages.warning(request, "No decision is recorded here yet. Record one first.")
        return redirect(discussion)
    note = notes.of_decision(decision)
    note = replace(
        note,
        title="The decision, and what happened",
        hint="Add the actual figures at its end, or attach them as a file.",
        text=f"{note.text}\n\nActual figures:\n",
    )
    heading = "Reconvene with the actual figures"
    return follow_up.page(request, discussion, ON_THE_OUTCOME, [note], heading=heading)
