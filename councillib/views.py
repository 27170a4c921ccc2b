from collections.abc import Callable
from functools import wraps
from typing import Concatenate, Literal, ParamSpec

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from councillib.errors import CouncilError

P = ParamSpec("P")


class SignedInRequest(HttpRequest):
    user: User


def page_for(
    role: Literal["is_active", "is_staff", "is_superuser"],
) -> Callable[
    [Callable[Concatenate[SignedInRequest, P], HttpResponse]], Callable[..., HttpResponse]
]:
    """Admit only that role, and explain a fault such as a broken config.json in a page."""

    def decorate(
        view: Callable[Concatenate[SignedInRequest, P], HttpResponse],
    ) -> Callable[..., HttpResponse]:
        @wraps(view)
        def guarded(request: SignedInRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
            if not getattr(request.user, role):
                raise PermissionDenied
            try:
                return view(request, *args, **kwargs)
            except CouncilError as error:
                return render(request, "fault.html", {"fault": error}, status=409)

        return guarded

    return decorate
