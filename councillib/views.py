from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from typing import Concatenate, Literal, ParamSpec, cast

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import dateformat
from django.utils.html import format_html
from django_htmx.middleware import HtmxDetails

from councillib.errors import CouncilError

P = ParamSpec("P")


TIME_FORMATS = {"time": "j M Y, H:i e", "date": "j M Y e"}


class PageRequest(HttpRequest):
    htmx: HtmxDetails


class SignedInRequest(PageRequest):
    user: User


def person(request: HttpRequest) -> User:
    """Return who is asking. The middleware has turned away anyone who is not signed in."""
    return cast(User, request.user)


def absolute_url(request: HttpRequest, path: str) -> str:
    """Return the address to give to someone else, who may reach the site by another way."""
    return settings.COUNCIL_URL + path if settings.COUNCIL_URL else request.build_absolute_uri(path)


def when(moment: datetime | None, style: Literal["time", "date"] = "time") -> str:
    """Return a `<time>` element in UTC, which times.js rewrites in the reader's zone."""
    if not moment:
        return ""
    moment = moment.astimezone(UTC)
    return format_html(
        '<time datetime="{}" data-local="{}">{}</time>',
        moment.isoformat(timespec="seconds"),
        style,
        dateformat.format(moment, TIME_FORMATS[style]),
    )


def page_for(
    role: Literal["is_active", "is_staff", "is_superuser"],
) -> Callable[
    [Callable[Concatenate[SignedInRequest, P], HttpResponse]], Callable[..., HttpResponse]
]:
    """Admit only that role, and explain an error such as a broken config.json in a page."""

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
                # After a 400, a form that was sent stays on its page with what was typed.
                status = 400 if request.method == "POST" else 409
                return render(request, "fault.html", {"fault": error}, status=status)

        return guarded

    return decorate
