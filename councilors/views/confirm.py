"""The page that says what an action would break, before it is done."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from councilors import pages


def ask_first(request: HttpRequest, warnings: list[str], **words: str) -> HttpResponse | None:
    """Gives the page to show, or nothing if this is a POST that has seen these very warnings."""
    if request.method != "POST":
        return render(request, "councilors/confirm.html", pages.warning_context(warnings) | words)
    return None if pages.has_seen(request, warnings) else redirect(request.path)
