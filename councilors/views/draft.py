"""A councilor from uploads and links."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from councillib.views import SignedInRequest, page_for
from councilors import pages
from councilors.draft_form import DraftForm


@page_for("is_active")
def draft(request: SignedInRequest) -> HttpResponse:
    form = DraftForm(request.POST or None, request.FILES or None, user=request.user)
    # With htmx only the errors are replaced, because no page can put chosen files back.
    in_place = bool(request.htmx)
    if not form.submit():
        return render(request, "councilors/draft.html" + "#errors" * in_place, {"form": form})
    pages.announce_draft(request, form.drafted.notices)
    onward = redirect("councilors:detail", form.drafted.councilor.pk)
    return HttpResponseClientRedirect(onward.url) if in_place else onward
