"""Runs each submission of a form once, however often it arrives.

forms.js gives each submission a key. Without script the form's CSRF token serves, since Django
masks it anew for each page. The same key with other content is another submission.
"""

import hashlib
from collections.abc import Callable
from typing import Any, cast

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.utils.encoding import escape_uri_path

from councillib.views import PageRequest
from councilsite.accounts.digests import digest
from councilsite.accounts.middleware import from_script
from councilsite.accounts.receipts import Receipt

KEY_HEADER = "X-Council-Key"
# The query parameter by which a GET asks for the page that a form was answered with.
RESULT = "result"
# Refusals that come as a page to go on from. After any other, the form stays where it is.
REFUSALS_WITH_A_PAGE = (409, 422)


class SubmitOnceMiddleware:
    """Sits outside the session's middleware, so that a repeat gets the first response's cookies."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.path.startswith("/api/"):
            return self.get_response(request)
        result = request.META["council.result"] = _take_result(request)
        if key := _key(request):
            receipt = Receipt(request, _name(request, key))
            response = self._once(request, receipt)
            is_plain_form = KEY_HEADER in request.headers and not cast(PageRequest, request).htmx
            return _as_address(request, response, receipt) if is_plain_form else response
        response = self.get_response(request)
        # The result is no longer kept, and its address has no page of its own.
        return redirect("/") if result and response.status_code == 405 else response

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *arguments: Any
    ) -> HttpResponse | None:
        """Show a kept page again, to a reader who is still signed in."""
        result = request.META.get("council.result")
        if not result or request.method != "GET" or from_script(request):
            return None
        if getattr(view, "login_required", True) and not request.user.is_authenticated:
            return None
        if response := Receipt(request, result).response():
            response.cookies.clear()
        return response

    def _once(self, request: HttpRequest, receipt: Receipt) -> HttpResponseBase:
        while not receipt.claim():
            if not receipt.wait():
                return render(request, "accounts/unfinished.html", status=503)
            if first := receipt.response():
                return first
        response = self.get_response(request)
        if isinstance(response, HttpResponse) and _is_kept(response):
            receipt.keep(response)
        else:
            receipt.release()
        return response


def _take_result(request: HttpRequest) -> str:
    """Remove the parameter from the request: the admin would take it for a filter."""
    if RESULT not in request.GET:
        return ""
    query = request.GET.copy()
    result = query.pop(RESULT)[-1]
    request.META["QUERY_STRING"] = query.urlencode()
    request.GET = QueryDict(query.urlencode())
    return result


def _key(request: HttpRequest) -> str | None:
    if request.method != "POST" or settings.CSRF_COOKIE_NAME not in request.COOKIES:
        return None
    if from_script(request):
        return request.headers.get(KEY_HEADER)
    return request.POST.get("csrfmiddlewaretoken")


def _name(request: HttpRequest, key: str) -> str:
    files = []
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            files.append((field, upload.name, hashlib.file_digest(upload, "sha256").digest()))
            upload.seek(0)
    return digest(ascii([key, request.get_full_path(), list(request.POST.lists()), files]))[:32]


def _is_kept(response: HttpResponseBase) -> bool:
    if response.streaming or "Content-Disposition" in response:
        return False
    return response.status_code < 400 or response.status_code in REFUSALS_WITH_A_PAGE


def _as_address(
    request: HttpRequest, response: HttpResponseBase, receipt: Receipt
) -> HttpResponseBase:
    """Tell forms.js where to go by GET, so that no reload or Back can send the form again."""
    if not _is_kept(response):
        return response
    query = request.GET.copy()
    query[RESULT] = receipt.name
    address = response.get("Location") or f"{escape_uri_path(request.path)}?{query.urlencode()}"
    answer = HttpResponse(status=204, headers={"Location": address})
    answer.cookies = response.cookies
    return answer
