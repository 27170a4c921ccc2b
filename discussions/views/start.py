"""The front page, and what it shares with a follow-up's: the form, its estimate and its start."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from billing import allowances
from councillib.documents import limits
from councillib.errors import CouncilError
from councillib.views import PageRequest, person
from councilors import panels
from discussions import access, forms, infographics, saved_panels, services, sharing, threads
from discussions.access import Permission
from discussions.formats.registry import FORMATS, format_for, takes
from discussions.models import Discussion
from discussions.start import chairs_pick, lineup, notes, suggestion, tools, voices
from discussions.start.audience import audience
from discussions.start.estimate import estimate as estimate_cost
from discussions.start.options import Options, described
from discussions.start.prepare import prepare
from discussions.start.proposal import Proposal
from discussions.start.seats import take_seats
from discussions.team import team
from discussions.views import picker
from discussions.views.access import go_to, sent_form
from settings_app.backends.catalog import Backends
from settings_app.preferences import preferences

RECENT = 6
TOO_SMALL = "The built-in model is too small to pick councilors, so the default panel sits."


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: PageRequest) -> HttpResponse:
    if request.method != "POST":
        return _front_page(request)
    form = forms.DiscussionForm(request.POST)
    return submit(request, form, partial(_front_page, request, form))


def submit(
    request: PageRequest,
    form: forms.DiscussionForm,
    show_again: Callable[[CouncilError], HttpResponse],
) -> HttpResponse:
    try:
        return _start(request, form.proposal(preferences()), form.cleaned_data["draft"])
    except CouncilError as error:
        if request.htmx:
            # Only the message is swapped in, so that the chosen files stay chosen.
            return render(request, "discussions/problem.html", {"problem": error})
        return show_again(error)


@require_POST
def estimate(request: PageRequest) -> HttpResponse:
    user, form = person(request), sent_form(request)
    limit = allowances.allowance(user)
    context: dict[str, Any] = {"limit": limit}
    if limit.monthly_budget is not None:
        context["left"] = max(limit.monthly_budget - allowances.spent_this_month(user), 0)
    try:
        proposal = form.proposal(preferences())
        backends = proposal.backends(user)
        options = proposal.settled_options(user, backends)
        seats, context["warnings"] = take_seats(user, proposal, options, backends)
        context["warnings"] += tools.notices(seats, options, user)
        # A forced backend replaces the councilors' own, and whatever is wrong with those.
        chosen = () if options.backend else options.councilors or ()
        context["obstacles"] = picker.obstacles(user, backends, chosen)
        picks_on = context["picks"] = chairs_pick.bounds(proposal, options, seats, backends)
        context["stand_ins"] = [seat for seat in seats if seat.stands_in_for and not picks_on]
        drawing = infographics.painters(backends) if options.infographic else []
        context["audience"] = audience(
            seats,
            backends,
            also=drawing,
            picks_on=picks_on,
            servers=tools.labels(options),
            suggests_on=_suggester(proposal, options, backends),
        )
        if not picks_on and lineup.chair_picks(proposal, options, backends):
            context["warnings"].append(TOO_SMALL)
        context["seated"] = sum(not seat.is_secretary for seat in seats)
        parent = proposal.parent
        context["seats"] = seats if parent and not picks_on else []
        circle = sharing.inherited(parent, user, options)
        context["warnings"] += team().exposures(request, circle, parent.thread if parent else "")
        remembered, inherited_bytes = _inherited(parent, user)
        noted = sum(len(note.text.encode()) for note in notes.ticked(request.POST))
        context["estimate"] = estimate_cost(
            seats,
            options,
            backends,
            topic=proposal.topic + remembered,
            source_bytes=(form.cleaned_data["source_bytes"] or 0) + noted + inherited_bytes,
        )
    except CouncilError as error:
        context["problem"] = error
    return render(request, "discussions/estimate.html", context)


def _inherited(parent: Discussion | None, user: User) -> tuple[str, int]:
    """Returns what a follow-up remembers, and the size of the sources that it keeps."""
    if not parent:
        return "", 0
    memory = threads.memory([*threads.ancestors(parent, user), parent.pk])
    return str(memory), threads.source_bytes(parent, user)


def _suggester(proposal: Proposal, options: Options, backends: Backends) -> str:
    """Names the backend that Suggest would call, if the page offers it and it could."""
    with suppress(CouncilError):
        if takes(format_for(options), "councilors"):
            within = voices.reached(proposal.parent, backends.user)
            return options.backend or suggestion.picker_of(options, backends, within).backend
    return ""


def _start(request: PageRequest, proposal: Proposal, draft: str) -> HttpResponse:
    uploads = forms.contents(request.FILES.getlist("files"))
    uploads += [note.upload for note in notes.ticked(request.POST)]
    invite = team().invitation(request)
    discussion = services.start(prepare(person(request), replace(proposal, uploads=uploads)))
    suggestion.adopt(discussion, draft)
    if invite:
        invite(discussion)
    return go_to(request, discussion.get_absolute_url())


def _front_page(
    request: PageRequest,
    form: forms.DiscussionForm | None = None,
    problem: CouncilError | None = None,
) -> HttpResponse:
    recent = access.visible(person(request), Permission.SEE_QUESTION).select_related("owner")
    context = {"recent": recent.defer("imported", "notices")[:RECENT]}
    return form_page(
        request, "discussions/new.html", form or forms.DiscussionForm(), problem, context
    )


def form_page(
    request: PageRequest,
    template: str,
    form: forms.DiscussionForm,
    problem: CouncilError | None,
    context: dict[str, Any],
) -> HttpResponse:
    user = person(request)
    context |= {"problem": problem, "most_megabytes": limits.MAX_FILE_BYTES // limits.MB}
    if form.is_bound:
        context["notes"] = notes.ticked(request.POST)
    try:
        backends = Proposal("", parent=form.parent).backends(user)
    except CouncilError as error:
        return render(request, template, {**context, "problem": error})
    form.offer(backends)
    unticked = {name: form.unless_chosen(f, backends.preferences) for name, f in FORMATS.items()}
    context["modes"] = [
        (format, [each.name for each in described() if takes(format, each.name)], unticked[name])
        for name, format in FORMATS.items()
    ]
    context |= _councilors(request, form, backends, ticks=not unticked[form.initial["mode"]])
    context |= {"form": form, "panels": saved_panels.available(user)}
    try:
        infographics.painters(backends)
    except CouncilError as error:
        context["cannot_draw"] = error
    return render(request, template, context)


def _councilors(
    request: PageRequest, form: forms.DiscussionForm, backends: Backends, *, ticks: bool
) -> dict[str, Any]:
    """Ticks those that were sent or else, if the mode `ticks` any, the default panel."""
    user = person(request)
    if chosen := (request.POST if form.is_bound else request.GET).getlist("councilors"):
        return picker.picker(user, chosen)
    panel = panels.seat_default(user, None, backends)
    default = [each.id for each in panel.personas]
    context = picker.picker(user, default) | {"default": default}
    if ticks and not form.is_bound:
        return context | {"unseated": panel.warnings}
    is_moot = panel.is_too_large or form.parent
    return context | {"chosen": [], "unseated": [] if is_moot else panel.warnings}
