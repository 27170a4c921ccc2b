"""What the portal's pages and the admin's have in common."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest

from councillib.errors import CouncilError
from councilors import services
from councilors.forms import AboutForm, FieldsForm, TextForm
from councilors.models import Collection, Councilor

MOST_PROBLEMS_SHOWN = 10
_SIDES: dict[str, services.Side] = {"mine": "mine", "theirs": "theirs"}


def about_form(request: HttpRequest, user: User, councilor: Councilor | None) -> AboutForm:
    """As text if that was asked for, or if the file is too broken to show as fields."""
    if request.method == "POST":
        as_text = "text" in request.POST
    else:
        as_text = "text" in request.GET or bool(councilor and councilor.problem)
    form_class = TextForm if as_text else FieldsForm
    return form_class(request.POST or None, request.FILES or None, user=user, councilor=councilor)


def unreadable(request: HttpRequest, error: CouncilError) -> dict[str, object]:
    """The file has gone or is not text, so there is no form. What was typed can be copied."""
    return {"unreadable": error, "typed": request.POST.get("text") or request.POST.get("prompt")}


def resolve_as_posted(request: HttpRequest, user: User, councilor: Councilor) -> None:
    if councilor.pending_edit and (keep := _side(request)):
        try:
            version = request.POST.get("version", "")
            services.resolve_conflict(councilor, user, keep, version=version)
            messages.success(request, f"Kept the {'edit' if keep == 'mine' else 'saved version'}.")
        except CouncilError as error:
            messages.error(request, str(error))


def conflict_context(user: User, councilor: Councilor) -> dict[str, object]:
    return {
        "version": services.read(councilor, user).version,
        "diff": _diff_lines(services.conflict_diff(councilor, user)),
    }


def sync_as_posted(request: HttpRequest, user: User, collection: Collection) -> services.SyncReport:
    report = services.sync(
        collection,
        user,
        commit="commit" in request.POST,
        push="push" in request.POST,
        message=request.POST.get("message", ""),
        keep=_side(request),
    )
    announce(request, report)
    return report


def collection_context(user: User, collection: Collection) -> dict[str, object]:
    return {
        "collection": collection,
        "diff": _diff_lines(collection.conflict or services.unpushed_diff(collection, user)),
    }


def announce(request: HttpRequest, report: services.SyncReport) -> None:
    level = messages.ERROR if report.problem else messages.SUCCESS
    messages.add_message(request, level, str(report))
    problems = [row.problem for row in report.added + report.changed if row.problem]
    for problem in problems[:MOST_PROBLEMS_SHOWN]:
        messages.warning(request, problem)


def _side(request: HttpRequest) -> services.Side | None:
    return _SIDES.get(request.POST.get("keep", ""))


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its CSS class."""
    kinds = {"+": "added", "-": "removed", "@": "place"}
    return [(kinds.get(line[:1], "same"), line) for line in diff.splitlines()]
