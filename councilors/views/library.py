"""The list of councilors, and each one's own page."""

from contextlib import suppress

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from councillib.errors import CouncilError
from councillib.text import printable
from councillib.views import SignedInRequest, page_for
from councilors import services
from councilors.models import Collection, Councilor
from councilors.readiness import backends_of, readiness_of
from councilors.views.access import visible

PAGE_SIZE = 24
LONGEST_SEARCH = 200
# Characters of a prompt that a page shows. Its includes may come to megabytes.
LONGEST_PREVIEW = 50_000


@require_safe
@vary_on_headers("HX-Target")
@page_for("is_active")
def browse(request: SignedInRequest) -> HttpResponse:
    searching = request.htmx.target == "results"
    rows = Councilor.objects.visible_to(request.user).prefetch_related("groups")
    if not searching:
        services.discover_all()
        # A search cannot find a folder that has never been read.
        services.refresh(rows.filter(stamp="", problem=""))
    words = printable(request.GET.get("q", ""))[:LONGEST_SEARCH].strip()
    mine, collection = request.GET.get("show") == "mine", printable(request.GET.get("source", ""))
    if mine:
        rows = rows.filter(owner=request.user).exclude(collection__kind__in=Collection.SHIPPED)
    if collection:
        rows = rows.filter(collection__name=collection)
    page = Paginator(rows.search(words).advisers_last(), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    backends = backends_of(request.user)
    cards = [readiness_of(row, request.user, backends) for row in services.refresh(page)]
    context = {"page": page, "cards": cards, "words": words, "mine": mine, "collection": collection}
    return render(request, "councilors/list.html" + "#results" * searching, context)


@require_safe
@page_for("is_active")
def detail(request: SignedInRequest, pk: int) -> HttpResponse:
    councilor = visible(request, pk)
    may_edit = councilor.may_edit(request.user)
    context = {
        "councilor": councilor,
        "card": readiness_of(councilor, request.user, backends_of(request.user)),
        "may_edit": may_edit,
        "may_sync": councilor.collection.is_added and councilor.collection.may_edit(request.user),
        "dependents": services.dependents(councilor, request.user) if may_edit else [],
        "preview": LONGEST_PREVIEW,
    }
    # The card already says why a broken one cannot be read.
    with suppress(CouncilError):
        context["about"] = about = services.read(councilor, request.user).fields
        # A skill may come from elsewhere on the server, so only editors see prompts expanded.
        if may_edit and about and (whole := councilor.folder.read().prompt) != about.prompt:
            context["whole_prompt"] = whole
    return render(request, "councilors/detail.html", context)
