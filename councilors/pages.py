"""What the portal's pages and the admin's have in common."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest

from councillib.errors import CouncilError
from councilors import services
from councilors.forms import AboutForm, FieldsForm, TextForm
from councilors.models import Collection, Councilor
from councilors.storage import files

MOST_PROBLEMS_SHOWN = 10
_SIDES: dict[str, services.Side] = {"mine": "mine", "theirs": "theirs"}


def about_form(request: HttpRequest, user: User, councilor: Councilor | None) -> AboutForm:
    """Makes the form: as text if that was asked for, or if the file is too broken for fields."""
    if request.method == "POST":
        as_text = "text" in request.POST
    else:
        as_text = "text" in request.GET or bool(councilor and councilor.problem)
    form_class = TextForm if as_text else FieldsForm
    return form_class(request.POST or None, request.FILES or None, user=user, councilor=councilor)


def unreadable(request: HttpRequest, error: CouncilError) -> dict[str, object]:
    """Offers what was typed for copying, when the file has gone or is not text."""
    return {"unreadable": error, "typed": request.POST.get("text") or request.POST.get("prompt")}


def resolve_as_posted(request: HttpRequest, user: User, councilor: Councilor) -> None:
    if keep := _side(request):
        try:
            services.resolve_conflict(councilor, user, keep, seen=request.POST.get("seen", ""))
            side = "edit" if keep == "mine" else "saved version"
            messages.success(request, f"Merged the two, and kept the {side} where they clashed.")
        except CouncilError as error:
            messages.error(request, str(error))


def conflict_context(user: User, councilor: Councilor) -> dict[str, object]:
    try:
        return _diff_context(services.conflict_diff(councilor, user))
    except CouncilError as error:
        return {"unreadable": error, "typed": councilor.pending_edit}


def sync_as_posted(request: HttpRequest, user: User, collection: Collection) -> services.SyncReport:
    report = services.sync(
        collection,
        user,
        commit="commit" in request.POST,
        push="push" in request.POST,
        message=request.POST.get("message", ""),
        keep=_side(request),
        seen=request.POST.get("seen", ""),
    )
    announce(request, report)
    return report


def collection_context(user: User, collection: Collection) -> dict[str, object]:
    conflict = services.present_conflict(collection, user)
    diff = conflict or services.unpushed_diff(collection, user)
    return {"collection": collection, "conflict": bool(conflict)} | _diff_context(diff)


def announce(request: HttpRequest, report: services.SyncReport) -> None:
    level = messages.WARNING if report.broken else messages.SUCCESS
    messages.add_message(request, messages.ERROR if report.problem else level, str(report))
    for row in report.broken[:MOST_PROBLEMS_SHOWN]:
        messages.warning(request, row.problem)


def announce_agents(request: HttpRequest, report: services.AgentReport) -> None:
    more = len(report.outcomes) - MOST_PROBLEMS_SHOWN
    said = report.outcomes[:MOST_PROBLEMS_SHOWN] + [f"And {more} more."] * (more > 0)
    messages.success(request, " ".join(said))
    for problem in report.problems[:MOST_PROBLEMS_SHOWN]:
        messages.warning(request, problem)


def announce_draft(request: HttpRequest, notices: list[str]) -> None:
    messages.success(request, "Here is the draft. It stays private until you share it.")
    for notice in notices:
        messages.warning(request, notice)


def sent(request: HttpRequest) -> tuple[object, ...]:
    return (request.POST, request.FILES) if request.method == "POST" else ()


def warning_context(warnings: list[str]) -> dict[str, object]:
    return {"warnings": warnings, "seen": files.fingerprint(str(warnings))}


def has_seen(request: HttpRequest, warnings: list[str]) -> bool:
    """Says whether the page that sent this request showed the warnings as they are now."""
    return not warnings or request.POST.get("seen") == warning_context(warnings)["seen"]


def _side(request: HttpRequest) -> services.Side | None:
    return _SIDES.get(request.POST.get("keep", ""))


def _diff_context(diff: str) -> dict[str, object]:
    """Gives each line its CSS class, and the whole the fingerprint that a choice sends back."""
    kinds = {"+": "added", "-": "removed", "@": "place"}
    lines = [(kinds.get(line[:1], "same"), line) for line in diff.splitlines()]
    return {"diff": lines, "seen": files.fingerprint(diff)}
