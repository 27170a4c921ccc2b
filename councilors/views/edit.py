"""Making and changing one councilor."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from councillib.errors import CouncilError
from councillib.views import SignedInRequest, page_for
from councilors import pages, services
from councilors.models import Councilor
from councilors.views.access import editable, visible
from councilors.views.confirm import ask_first


@page_for("is_active")
def create(request: SignedInRequest) -> HttpResponse:
    return _form_page(request, None)


@page_for("is_active")
def edit(request: SignedInRequest, pk: int) -> HttpResponse:
    councilor = editable(request, pk)
    try:
        return _form_page(request, councilor)
    except services.EditConflictError:
        return redirect("councilors:conflict", pk)
    except CouncilError as error:
        context = {"councilor": councilor} | pages.unreadable(request, error)
        return render(request, "councilors/edit.html", context, status=409)


@page_for("is_active")
def conflict(request: SignedInRequest, pk: int) -> HttpResponse:
    councilor, user = editable(request, pk), request.user
    pages.resolve_as_posted(request, user, councilor)
    if not councilor.pending_edit:
        return redirect("councilors:detail", pk)
    context = {"councilor": councilor} | pages.conflict_context(user, councilor)
    return render(request, "councilors/conflict.html", context)


def _action(
    find: Callable[[SignedInRequest, int], Councilor],
) -> Callable[[Callable[[SignedInRequest, Councilor], HttpResponse]], Callable[..., HttpResponse]]:
    """Makes the view of a button on a councilor's page, to which a refusal leads back."""

    def decorate(
        act: Callable[[SignedInRequest, Councilor], HttpResponse],
    ) -> Callable[..., HttpResponse]:
        def view(request: SignedInRequest, pk: int) -> HttpResponse:
            councilor = find(request, pk)
            try:
                return act(request, councilor)
            except CouncilError as error:
                reason = str(error) if councilor.may_edit(request.user) else "It cannot be read."
                messages.error(request, reason)
                return redirect("councilors:detail", pk)

        return page_for("is_active")(view)

    return decorate


@require_POST
@_action(visible)
def duplicate(request: SignedInRequest, councilor: Councilor) -> HttpResponse:
    copy = services.duplicate(councilor, request.user)
    messages.success(request, f"This is your own copy of {councilor.name}.")
    return redirect("councilors:edit", copy.pk)


@_action(editable)
def share(request: SignedInRequest, councilor: Councilor) -> HttpResponse:
    shared = request.POST.get("shared") == "yes"
    if not shared and (
        page := ask_first(
            request,
            [] if councilor.is_private else services.dependents(councilor, request.user),
            question=f"Make {councilor.name} private?",
            outcome="Only its maker will be able to see it and seat it.",
            button="Make private",
            back=reverse("councilors:detail", args=[councilor.pk]),
        )
    ):
        return page
    services.share(councilor, request.user, shared)
    reach = "shared with the site" if shared else "private to its maker"
    messages.success(request, f"{councilor.name} is {reach}.")
    if Councilor.objects.visible_to(request.user).filter(pk=councilor.pk).exists():
        return redirect("councilors:detail", councilor.pk)
    return redirect("councilors:list")


@require_POST
@_action(editable)
def reset(request: SignedInRequest, councilor: Councilor) -> HttpResponse:
    services.reset(councilor, request.user)
    messages.success(request, f"{councilor.name} is as it was installed.")
    return redirect("councilors:detail", councilor.pk)


@_action(editable)
def delete(request: SignedInRequest, councilor: Councilor) -> HttpResponse:
    services.check_removable(councilor, request.user)
    if page := ask_first(
        request,
        services.removal_warnings(councilor, request.user),
        question=f"Delete {councilor.name}?",
        outcome="Past discussions keep what it said.",
        button="Delete",
        back=reverse("councilors:detail", args=[councilor.pk]),
    ):
        return page
    services.remove(councilor, request.user)
    messages.success(request, f"Deleted {councilor.name}. Past discussions are unchanged.")
    return redirect("councilors:list")


def _form_page(request: SignedInRequest, councilor: Councilor | None) -> HttpResponse:
    form = pages.about_form(request, request.user, councilor)
    if form.submit() and form.councilor:
        messages.success(request, f"Saved {form.councilor.name}.")
        return redirect("councilors:detail", form.councilor.pk)
    if "model" in form.fields:
        form.fields["model"].widget.attrs |= {"list": "models", "autocomplete": "off"}
    return render(request, "councilors/edit.html", {"councilor": councilor, "form": form})
