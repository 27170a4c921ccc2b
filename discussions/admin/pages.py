"""The admin's forms for starting and importing discussions."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from councillib.errors import CouncilError
from councillib.views import person
from discussions import access, services
from discussions.access import Permission
from discussions.admin.actions import find
from discussions.admin.forms import ImportForm, StartForm
from discussions.models import Discussion
from discussions.start.prepare import prepare
from discussions.start.preview import preview
from discussions.transcript import phrases

MOST_PROBLEMS_SHOWN = 20


def start(request: HttpRequest, parent: Discussion | None = None) -> HttpResponse:
    form = StartForm(person(request), parent, *submitted(request))
    if "dry_run" in request.POST and form.is_valid():
        return _dry_run(request, form)
    if form.is_valid():
        try:
            discussion = services.start(prepare(person(request), form.proposal()))
            return redirect("admin:discussions_discussion_change", discussion.pk)
        except CouncilError as error:
            form.add_error(None, str(error))
    title = f"Follow up “{parent}”" if parent else "Start a discussion"
    return _page(request, title, "Start", form, form.fieldsets, has_dry_run=True)


def _dry_run(request: HttpRequest, form: StartForm) -> HttpResponse:
    context = admin.site.each_context(request) | {"opts": Discussion._meta, "title": "Dry run"}
    try:
        planned = preview(person(request), form.proposal())
        context |= {"planned": planned, "estimate": phrases.estimate(planned["estimate"])}
    except CouncilError as error:
        context["problem"] = str(error)
    return TemplateResponse(request, "admin/discussions/dry_run.html", context)


def follow_up(request: HttpRequest, pk: str) -> HttpResponse:
    parent = find(request, pk)
    # Not even for a superuser, whose follow-up would remember nothing that is not shared.
    if not access.may(request.user, Permission.FOLLOW_UP, parent):
        raise PermissionDenied
    return start(request, parent)


def import_history(request: HttpRequest) -> HttpResponse:
    # Every command that loads the URLs would otherwise pay for pydantic.
    from discussions.imports import importer

    user = person(request)
    form = ImportForm(user, *submitted(request))
    if not form.is_valid():
        fieldsets = [(None, {"fields": list(form.fields)})]
        return _page(request, "Import history", "Import", form, fieldsets)
    outcomes = importer.import_files(form.cleaned_data["uploads"], user)
    if form.cleaned_data.get("from_home"):
        outcomes += importer.import_paths([importer.default_folder()], user)
    problems = [outcome.problem for outcome in outcomes if outcome.problem]
    level = messages.WARNING if problems else messages.SUCCESS
    messages.add_message(request, level, importer.tally(outcomes))
    for problem in problems[:MOST_PROBLEMS_SHOWN]:
        messages.error(request, f"Not imported. {problem}")
    return redirect("admin:discussions_discussion_changelist")


def submitted(request: HttpRequest) -> tuple[Any, ...]:
    """Returns the arguments that bind a form to a POST, or none for any other request."""
    return (request.POST, request.FILES) if request.method == "POST" else ()


def _page(
    request: HttpRequest, title: str, button: str, form: forms.Form, fieldsets: Any, **more: Any
) -> HttpResponse:
    context = admin.site.each_context(request) | {
        "opts": Discussion._meta,
        "title": title,
        "button": button,
        "adminform": AdminForm(form, fieldsets, {}),  # type: ignore[arg-type]
        **more,
    }
    return TemplateResponse(request, "admin/discussions/form.html", context)
