"""The repositories and folders that a person has added."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from councillib.views import SignedInRequest, page_for
from councilors import pages, services
from councilors.forms import CollectionForm
from councilors.models import Councilor
from councilors.views.access import editable_collection
from councilors.views.confirm import ask_first


@page_for("is_active")
def collections(request: SignedInRequest) -> HttpResponse:
    form = CollectionForm(request.POST or None, user=request.user)
    if form.submit():
        pages.announce(request, form.report)
        return redirect("councilors:collection", form.report.collection.pk)
    added = [
        collection for collection in services.collections_of(request.user) if collection.is_added
    ]
    return render(request, "councilors/collections.html", {"form": form, "collections": added})


@page_for("is_active")
def collection(request: SignedInRequest, pk: int) -> HttpResponse:
    found, user = editable_collection(request, pk), request.user
    if request.method == "POST" and not pages.sync_as_posted(request, user, found).problem:
        return redirect("councilors:collection", pk)
    size = Councilor.objects.visible_to(user).filter(collection=found).count()
    context = {"size": size} | pages.collection_context(user, found)
    return render(request, "councilors/collection.html", context)


@page_for("is_active")
def share(request: SignedInRequest, pk: int) -> HttpResponse:
    found, shared = editable_collection(request, pk), request.POST.get("shared") == "yes"
    if not shared and (
        page := ask_first(
            request,
            [] if found.is_private else services.dependents(found, request.user),
            question=f"Make {found} private?",
            outcome="Only whoever added it will be able to see and seat its councilors.",
            button="Make private",
            back=reverse("councilors:collection", args=[pk]),
        )
    ):
        return page
    services.share_collection(found, request.user, shared)
    reach = "shared with the site" if shared else "private to whoever added them"
    messages.success(request, f"The councilors of {found} are {reach}.")
    return redirect("councilors:collections")


@page_for("is_active")
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    found = editable_collection(request, pk)
    if page := ask_first(
        request,
        services.removal_warnings(found, request.user),
        question=f"Remove {found} and its councilors?",
        outcome=f"They leave the library. Nothing in {found.location} is changed.",
        button="Remove",
        back=reverse("councilors:collection", args=[pk]),
    ):
        return page
    services.remove_collection(found, request.user)
    messages.success(request, f"Removed {found} and its councilors.")
    return redirect("councilors:collections")
