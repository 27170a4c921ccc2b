"""The brief's pages: for a discussion's readers, for its owner, and for whoever has a link."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from audit.log import record_export
from councillib.errors import CouncilError
from councillib.views import PageRequest, absolute_url, person
from decisions.briefs import editing, links, parts, pdf
from decisions.briefs.downloads import MEDIA_TYPES, as_download
from decisions.briefs.forms import LinkForm, PartForm
from decisions.briefs.parts import Sheet
from decisions.models import BriefLink
from discussions.access import Permission
from discussions.models import Discussion
from discussions.views.access import find

PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow, noarchive",
}
# A draft leaves these empty when the record has nothing for them, and a board will look for them.
EXPECTED = ("reasons", "risks", "dissent", "steps")


@require_safe
def show(request: PageRequest, pk: str) -> HttpResponse:
    discussion = find(request, pk)
    brief = editing.standing(discussion)
    context: dict[str, Any] = {
        "discussion": discussion,
        "sheet": brief.sheet(),
        "behind": [each.name for each in brief.states.values() if each.is_behind],
        "is_owner": discussion.owner_id == request.user.pk,
        "is_decided": brief.is_decided,
    }
    if context["is_owner"]:
        seen = parts.mark(*brief.parts)
        own, reason = links.working().filter(discussion=discussion), links.why_not(discussion)
        context |= {
            "empty": [brief.states[k].name for k in EXPECTED if not brief.states[k].shown["text"]],
            "link_form": None if reason else LinkForm(initial={"seen": seen}),
            "turned_off": reason,
            "links": [(link, parts.mark(*link.parts) != seen) for link in own],
        }
    return render(request, "decisions/briefs/page.html", context)


@require_safe
def fit(request: PageRequest, pk: str) -> HttpResponse:
    """Says how many pages the PDF has, or why there is none. The page does not wait for this."""
    sheet = editing.standing(find(request, pk)).sheet()
    try:
        context: dict[str, Any] = {"pages": pdf.render(sheet).pages}
    except CouncilError as error:
        context = {"problem": error}
    return render(request, "decisions/briefs/fit.html", context)


@require_safe
def download(request: PageRequest, pk: str, format: str) -> HttpResponse:
    discussion = find(request, pk)
    if format not in MEDIA_TYPES:
        raise Http404
    try:
        response = as_download(editing.standing(discussion).sheet(), format)
    except CouncilError as error:
        context = {"problem": error, "back": _address(discussion)}
        return render(request, "decisions/briefs/no_file.html", context, status=422)
    record_export(None, f"discussion {discussion.pk}", f"Its brief, as {format}")
    return response


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, pk: str) -> HttpResponse:
    discussion = find(request, pk, Permission.DECIDE)
    states = editing.standing(discussion).states
    data = request.POST if request.method == "POST" else None
    forms = {key: PartForm(state, data) for key, state in states.items()}
    if all(form.is_valid() for form in forms.values()):
        try:
            editing.save(discussion, filter(None, (form.change() for form in forms.values())))
        except editing.ClashError as error:
            for key, saved in error.clashes.items():
                forms[key].report_clash(saved)
        except CouncilError:
            raise Http404 from None
        else:
            messages.success(request, "Saved the brief.")
            return redirect(_address(discussion))
    context = {"discussion": discussion, "forms": forms.values(), "is_refused": data is not None}
    return render(
        request, "decisions/briefs/edit.html", context, status=200 if data is None else 409
    )


@require_POST
def make_link(request: PageRequest, pk: str) -> HttpResponse:
    discussion = find(request, pk, Permission.DECIDE)
    try:
        given = LinkForm(request.POST).checked()
        path = links.make(discussion, person(request), **given)
    except CouncilError as error:
        messages.error(request, str(error))
        return redirect(_address(discussion))
    context = {
        "discussion": discussion,
        "secret": absolute_url(request, path),
        "note": given["note"],
        "lifetime": links.LIFETIMES[given["days"]],
        "has_address": bool(settings.COUNCIL_URL),
    }
    return render(request, "decisions/briefs/new_link.html", context)


@require_safe
def as_sent(request: PageRequest, pk: str, link_id: int) -> HttpResponse:
    """Shows the owner what one of their links shows."""
    discussion = find(request, pk, Permission.DECIDE)
    link = get_object_or_404(links.working(), discussion=discussion, pk=link_id)
    context = {"link": link, "sheet": _sheet_of(link), "back": _address(discussion)}
    return render(request, "decisions/briefs/sent.html", context)


@require_POST
def revoke_link(request: PageRequest, pk: str, link_id: int) -> HttpResponse:
    discussion = find(request, pk, Permission.SHARE)
    links.revoke(discussion, link_id)
    messages.success(request, "The link no longer works.")
    return redirect(_address(discussion))


def _private(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @wraps(view)
    def answer(request: HttpRequest) -> HttpResponse:
        response = view(request)
        for name, value in PRIVATE.items():
            response[name] = value
        return response

    return answer


@login_not_required
@_private
@require_safe
def sent(request: HttpRequest) -> HttpResponse:
    """Reads nothing but the link's own copy, and answers every dead link alike."""
    token, format = request.GET.get("token", ""), request.GET.get("format", "")
    if not (link := links.find(token)):
        return render(request, "decisions/briefs/sent.html", status=404)
    record_export(None, f"discussion {link.discussion_id}", f"Its brief, by outside link {link.pk}")
    context: dict[str, Any] = {"link": link, "sheet": _sheet_of(link), "token": token}
    if format in MEDIA_TYPES:
        try:
            return as_download(context["sheet"], format)
        except CouncilError:
            context["problem"] = "The PDF could not be made. Download the Word file, or print this."
    status = 422 if "problem" in context else 200
    return render(request, "decisions/briefs/sent.html", context, status=status)


def _sheet_of(link: BriefLink) -> Sheet:
    return parts.sheet(link.parts, timezone.localdate(link.created_at))


def _address(discussion: Discussion) -> str:
    return reverse("decisions:brief", args=[discussion.pk])
