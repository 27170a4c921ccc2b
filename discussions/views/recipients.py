"""Who saw what, fetched when its fold is opened."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from councillib.views import person
from discussions.transcript.recipient_phrases import page_context
from discussions.views.access import find


@require_safe
def recipients(request: HttpRequest, pk: str) -> HttpResponse:
    context = page_context(find(request, pk), person(request))
    return render(request, "discussions/recipients.html", context)
