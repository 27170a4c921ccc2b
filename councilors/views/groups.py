"""Sharing a councilor, or a whole collection, with groups."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from councillib.views import SignedInRequest, page_for
from councilors.forms import GroupsForm
from councilors.models import Collection, Councilor
from councilors.views.access import editable, editable_collection


@page_for("is_active")
def of_councilor(request: SignedInRequest, pk: int) -> HttpResponse:
    row = editable(request, pk)
    return _page(request, row, reverse("councilors:detail", args=[pk]), "councilors:list")


@page_for("is_active")
def of_collection(request: SignedInRequest, pk: int) -> HttpResponse:
    row = editable_collection(request, pk)
    back = reverse("councilors:collection", args=[pk])
    return _page(request, row, back, "councilors:collections")


def _page(
    request: SignedInRequest, row: Councilor | Collection, back: str, listing: str
) -> HttpResponse:
    form = GroupsForm(request.POST if request.method == "POST" else None, [row], request.user)
    if form.submit():
        messages.success(request, f"{row.name} is {row.reach}.")
        # Staff may have just taken it from themselves.
        return redirect(back if row.owner == request.user else listing)
    return render(request, "councilors/groups.html", {"row": row, "form": form, "back": back})
