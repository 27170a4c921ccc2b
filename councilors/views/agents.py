"""Councilors from uploaded agent definition files."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from councillib.views import SignedInRequest, page_for
from councilors import pages
from councilors.forms import AgentsForm


@page_for("is_active")
def add_agents(request: SignedInRequest) -> HttpResponse:
    form = AgentsForm(*pages.sent(request), user=request.user)
    if not form.submit():
        return render(request, "councilors/agents.html", {"form": form})
    pages.announce_agents(request, form.report)
    return redirect("councilors:list")
