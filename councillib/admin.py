from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern

from councillib.errors import CouncilError


class ExplainingAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Shows an error such as a broken config.json as a message, on any of its pages."""

    def get_urls(self) -> list[URLPattern]:
        urls = [*self.extra_urls(), *super().get_urls()]
        for url in urls:
            url.callback = _explaining(url.callback)
        return urls

    def extra_urls(self) -> list[URLPattern]:
        return []


class VersionedAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Adds the hidden field of a `VersionedForm` to an admin that lists its own fieldsets."""

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        (name, first), *others = fieldsets = super().get_fieldsets(request, obj)
        if obj is None or not self.has_change_permission(request, obj):
            return fieldsets
        return [(name, {**first, "fields": [*first["fields"], "version"]}), *others]


def _explaining(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def explained(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            response = view(request, *args, **kwargs)
            # A form reads its choices only as it is drawn.
            return response.render() if isinstance(response, TemplateResponse) else response
        except CouncilError as error:
            messages.error(request, str(error))
            return redirect("admin:index")

    return explained
