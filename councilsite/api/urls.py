import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, include, path, re_path, reverse
from django.utils.cache import add_never_cache_headers
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation

from councilsite.api import (
    actions,
    briefs,
    decisions,
    discussions,
    events,
    library,
    notifications,
    panels,
    recipients,
    reference,
    server,
    team,
)
from councilsite.api.access import Token
from councilsite.api.bodies import refusing_unknown_parameters
from councilsite.api.errors import explain, problem

View = Callable[..., HttpResponseBase]


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__


api = Api(
    title="Council",
    version="1",
    description="Put a question to a council, follow its discussion and read the conclusion. "
    "Make a token with `council token create USERNAME` or in Settings, and give it to Authorize.",
    urls_namespace="api",
    auth=Token(),
    docs=reference.Reference(),
)
for kind in (Exception, HttpError, ValidationError):
    api.add_exception_handler(kind, explain)
api.add_decorator(refusing_unknown_parameters)

for router in (discussions.router, events.router, actions.router, team.router):
    api.add_router("discussions", router)
api.add_router("discussions", briefs.router)
api.add_router("discussions", recipients.router)
api.add_router("", decisions.router)
api.add_router("councilors", library.router)
api.add_router("notifications", notifications.router)
api.add_router("panels", panels.router)
api.add_router("", server.router)


def _operation(view: View) -> View:
    """The token takes the place of signing in, and a wrong method is answered in JSON too."""

    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        response = view(request, **arguments)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = problem(405, "wrong_method", f"This address takes only {allowed}.")
            response["Allow"] = allowed
        add_never_cache_headers(response)
        return response

    return login_not_required(answer)


@login_not_required
@csrf_exempt
def _unknown(request: HttpRequest) -> HttpResponseBase:
    detail = f"The API has no such address. {reverse('api:openapi-view')} lists them all."
    return problem(404, "not_found", detail)


_patterns, _app_name, _namespace = api.urls
for _pattern in _patterns:
    assert isinstance(_pattern, URLPattern)
    _pattern.callback = _operation(_pattern.callback)

urlpatterns = [
    path("", login_not_required(RedirectView.as_view(pattern_name="api:openapi-view"))),
    re_path(
        f"^docs/(?P<name>{'|'.join(map(re.escape, reference.ASSETS))})$",
        login_not_required(reference.asset),
        name="api-asset",
    ),
    path("", include((_patterns, _app_name), _namespace)),
    re_path("", _unknown),
]
