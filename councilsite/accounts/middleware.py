from collections.abc import Callable
from typing import Any, cast

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from councillib.views import PageRequest

# forms.js sends it with every request: the id of the user for whom the page was drawn.
USER_HEADER = "X-Council-User"


def from_script(request: HttpRequest) -> bool:
    return USER_HEADER in request.headers or bool(cast(PageRequest, request).htmx)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Turns away whoever is not signed in, and keeps signed-in pages out of the browser's cache."""

    def process_view(
        self, request: HttpRequest, view_func: Callable[..., Any], *arguments: Any
    ) -> HttpResponseBase | None:
        if not getattr(view_func, "login_required", True):
            return None
        drawn_for = request.headers.get(USER_HEADER)
        if drawn_for and request.user.is_authenticated and drawn_for != str(request.user.pk):
            return render(request, "accounts/other_user.html", status=403)
        return super().process_view(request, view_func, *arguments)

    def handle_no_permission(  # type: ignore[override]
        self, request: HttpRequest, view_func: Callable[..., HttpResponseBase]
    ) -> HttpResponse:
        # Leaving the page for the sign-in form would lose what was typed into it.
        if from_script(request):
            return HttpResponse(status=401)
        return redirect_to_login(request.get_full_path())

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        # Back would otherwise show a state that has passed, even after signing out.
        if response.get("Content-Type", "").startswith("text/html"):
            response.headers.setdefault("Cache-Control", "no-store")
        return response
