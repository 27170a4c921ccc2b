"""The front page, and the two ways of starting a discussion."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from billing import allowances
from councillib.documents import limits
from councillib.errors import CouncilError
from councillib.views import PageRequest
from councilors import panels
from discussions import access, forms, infographics, saved_panels, services
from discussions.access import Permission
from discussions.formats.registry import FORMATS, PRESELECTED, takes
from discussions.formats.values import Format
from discussions.models import Discussion
from discussions.start import chairs_pick, lineup, suggestion
from discussions.start.audience import audience
from discussions.start.estimate import estimate as estimate_cost
from discussions.start.options import DEFAULT_ROUNDS, Options, described
from discussions.start.prepare import prepare
from discussions.start.proposal import Proposal
from discussions.start.seats import take_seats
from discussions.team import team
from discussions.views import picker
from discussions.views.access import action, go_to, person
from settings_app.backends.catalog import Backends
from settings_app.preferences import preferences

RECENT = 6
TOO_SMALL = "The built-in model is too small to pick councilors, so the default panel sits."


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: PageRequest) -> HttpResponse:
    if request.method != "POST":
        return _front_page(request)
    form = forms.DiscussionForm(request.POST)
    try:
        return _start(request, form.proposal(preferences()))
    except CouncilError as error:
        if request.htmx:
            # Only the message is swapped in, so that the chosen files stay chosen.
            return render(request, "discussions/problem.html", {"problem": error})
        return _front_page(request, form, error)


@action(Permission.FOLLOW_UP)
def follow_up(request: PageRequest, discussion: Discussion) -> HttpResponse:
    options = Options(allow_unread_links="allow_unread_links" in request.POST, ask_first=True)
    return _start(request, Proposal(request.POST.get("text", ""), options, parent=discussion))


@require_POST
def estimate(request: PageRequest) -> HttpResponse:
    user, form = person(request), forms.DiscussionForm(request.POST)
    limit = allowances.allowance(user)
    context: dict[str, Any] = {"limit": limit}
    if limit.monthly_budget is not None:
        context["left"] = max(limit.monthly_budget - allowances.spent_this_month(user), 0)
    try:
        backends = Backends(user)
        proposal = form.proposal(backends.preferences)
        options = proposal.settled_options(user, backends)
        seats, context["warnings"] = take_seats(user, proposal, options, backends)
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
            suggests_on=_suggester(options, backends),
        )
        if not picks_on and lineup.chair_picks(proposal, options, backends):
            context["warnings"].append(TOO_SMALL)
        context["seated"] = sum(not seat.is_secretary for seat in seats)
        context["estimate"] = estimate_cost(
            seats,
            options,
            backends,
            topic=proposal.topic,
            source_bytes=form.cleaned_data["source_bytes"] or 0,
        )
    except CouncilError as error:
        context["problem"] = error
    return render(request, "discussions/estimate.html", context)


def _suggester(options: Options, backends: Backends) -> str:
    """Names the backend that Suggest would call, if the page offers it and it could."""
    with suppress(CouncilError):
        if takes(FORMATS[str(options.mode)], "councilors"):
            return options.backend or suggestion.picker_of(options, backends).backend
    return ""


def _start(request: PageRequest, proposal: Proposal) -> HttpResponse:
    uploads = forms.contents(request.FILES.getlist("files"))
    invite = team().invitation(request)
    discussion = services.start(prepare(person(request), replace(proposal, uploads=uploads)))
    if invite:
        invite(discussion)
    return go_to(request, discussion.get_absolute_url())


def _front_page(
    request: PageRequest,
    form: forms.DiscussionForm | None = None,
    problem: CouncilError | None = None,
) -> HttpResponse:
    user = person(request)
    recent = access.visible(user, Permission.SEE_QUESTION).select_related("owner")
    context: dict[str, Any] = {
        "recent": recent.defer("imported", "notices")[:RECENT],
        "problem": problem,
        "most_megabytes": limits.MAX_FILE_BYTES // limits.MB,
    }
    try:
        backends = Backends(user)
    except CouncilError as error:
        return render(request, "discussions/new.html", {**context, "problem": error})
    context["modes"] = [
        (
            format,
            [each.name for each in described() if takes(format, each.name)],
            forms.leaves_it_to_the_chair(format, backends.preferences),
        )
        for format in FORMATS.values()
    ]
    format = FORMATS.get(backends.preferences.saved_mode, PRESELECTED)
    context |= _councilors(request, format, backends)
    form = form or forms.DiscussionForm(initial={"mode": format.name, "rounds": DEFAULT_ROUNDS})
    form.offer(backends)
    context |= {"form": form, "panels": saved_panels.available(user)}
    try:
        infographics.painters(backends)
    except CouncilError as error:
        context["cannot_draw"] = error
    return render(request, "discussions/new.html", context)


def _councilors(request: PageRequest, format: Format, backends: Backends) -> dict[str, Any]:
    """Ticks those that were sent or else, unless the chair is to pick, the default panel."""
    user, is_first_visit = person(request), request.method != "POST"
    if chosen := (request.GET if is_first_visit else request.POST).getlist("councilors"):
        return picker.picker(user, chosen)
    panel = panels.seat_default(user, None, backends)
    default = [each.id for each in panel.personas]
    context = picker.picker(user, default) | {"default": default}
    if is_first_visit and not forms.leaves_it_to_the_chair(format, backends.preferences):
        return context | {"unseated": panel.warnings}
    return context | {"chosen": [], "unseated": [] if panel.is_too_large else panel.warnings}
