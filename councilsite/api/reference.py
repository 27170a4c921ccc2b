"""The interactive reference: the Swagger UI that comes with Ninja, served from this site."""

from copy import deepcopy
from importlib.resources import files
from typing import Any

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.decorators import method_decorator
from django.views.decorators.cache import cache_control
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

# Installing Ninja as an app would serve these too, but would load pydantic for every command.
ASSETS = {
    "swagger-ui.css": "text/css",
    "swagger-ui-bundle.js": "text/javascript",
}


_BLANKS: dict[str, object] = {"array": [], "object": {}}


class Reference(DocsBase):
    # Swagger's stylesheet holds its icons.
    @method_decorator(csp_update({"img-src": ["data:"]}))
    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        options = {
            "url": self.get_openapi_url(api, kwargs),
            "spec": _with_presets(api.get_openapi_schema(path_params=kwargs)),
            "deepLinking": True,
            "validatorUrl": None,
            "defaultModelsExpandDepth": 0,
        }
        return render(request, "api/reference.html", {"options": options})


def _with_presets(spec: dict[str, Any]) -> dict[str, Any]:
    """Fill each upload form from its example. Swagger UI would invent a cap of one cent."""
    spec = deepcopy(dict(spec))
    for operation in (each for path in spec["paths"].values() for each in path.values()):
        if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
            example, fields = form["schema"].get("examples", [{}])[0], form["schema"]["properties"]
            for name, field in fields.items():
                blank = _BLANKS.get(field.get("type"), "")
                fields[name] = field | {"example": example.get(name, blank)}
    return spec


@cache_control(public=True, max_age=3600)
def asset(request: HttpRequest, name: str) -> HttpResponse:
    content = files("ninja").joinpath(f"static/ninja/{name}").read_bytes()
    return HttpResponse(content, content_type=f"{ASSETS[name]}; charset=utf-8")
