"""The repositories and folders that a person has added."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from councillib.views import SignedInRequest, page_for
from councilors import pages, services
from councilors.forms import SourceForm
from councilors.models import Councilor
from councilors.views.access import editable_source


@page_for("is_active")
def sources(request: SignedInRequest) -> HttpResponse:
    form = SourceForm(request.POST or None, user=request.user)
    if form.submit():
        pages.announce(request, form.report)
        return redirect("councilors:source", form.report.source.pk)
    added = [source for source in services.sources_of(request.user) if source.is_added]
    return render(request, "councilors/sources.html", {"form": form, "sources": added})


@page_for("is_active")
def source(request: SignedInRequest, pk: int) -> HttpResponse:
    found, user = editable_source(request, pk), request.user
    if request.method == "POST" and not pages.sync_as_posted(request, user, found).problem:
        return redirect("councilors:source", pk)
    size = Councilor.objects.visible_to(user).filter(source=found).count()
    context = {"size": size} | pages.source_context(user, found)
    return render(request, "councilors/source.html", context)


@require_POST
@page_for("is_active")
def share(request: SignedInRequest, pk: int) -> HttpResponse:
    found, shared = editable_source(request, pk), request.POST.get("shared") == "yes"
    services.share_source(found, request.user, shared)
    reach = "shared with the site" if shared else "private to whoever added them"
    messages.success(request, f"The councilors of {found} are {reach}.")
    return redirect("councilors:sources")


@require_POST
@page_for("is_active")
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    found = editable_source(request, pk)
    services.remove_source(found, request.user)
    messages.success(request, f"Removed {found} and its councilors.")
    return redirect("councilors:sources")
