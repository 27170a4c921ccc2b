"""A person's own keys, and the fragments that test a backend and list its models."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from councillib.errors import CouncilError
from councillib.text import printable
from councillib.views import SignedInRequest, page_for
from settings_app.backends.catalog import Backends
from settings_app.backends.checks import check_connection, list_models
from settings_app.backends.features import check_features
from settings_app.backends.rows import backend_rows
from settings_app.keys.keyring import save_key
from settings_app.models import ApiKey


def change_key(request: HttpRequest, user: User | None, *, then: str) -> HttpResponse:
    backend = request.POST.get("backend", "")
    if "remove" in request.POST:
        removed, _ = ApiKey.objects.filter(user=user, backend=printable(backend)).delete()
        messages.success(request, "Removed the key." if removed else "That key was already gone.")
        return redirect(then)
    try:
        saved = save_key(user, backend, request.POST.get("key", ""))
    except CouncilError as error:
        return render(request, "refused.html", {"reason": error}, status=400)
    messages.success(request, f"Saved the {backend} key {saved.masked}.")
    return redirect(then)


@page_for("is_active")
def keys(request: SignedInRequest) -> HttpResponse:
    if request.method == "POST":
        return change_key(request, request.user, then="settings_app:keys")
    return render(request, "settings_app/keys.html", {"rows": backend_rows(request.user)})


@require_POST
@page_for("is_active")
def test_connection(request: SignedInRequest) -> HttpResponse:
    name = request.POST.get("backend", "")
    backends = _backends(request, request.POST.get("scope"))
    # Only staff may spend the site's key on a test.
    if not (request.user.is_staff or backends.uses_own_key(name)):
        raise PermissionDenied
    if "full" in request.POST and not backends.problem(name):
        report = check_features(backends, [name])
        return render(request, "settings_app/backend_list.html#features", {"report": report})
    result = check_connection(backends, name)
    return render(request, "settings_app/backend_list.html#test", {"result": result})


@page_for("is_active")
def available_models(request: SignedInRequest) -> HttpResponse:
    backends = _backends(request, request.GET.get("scope"))
    [listing] = list_models(backends, [request.GET.get("backend", "")])
    return render(request, "settings_app/backend_list.html#models", {"listing": listing})


@page_for("is_active")
def model_options(request: SignedInRequest) -> HttpResponse:
    """List a model picker's options, for a field called `backend`, `secretary_backend` or such."""
    backend = next((request.GET[name] for name in request.GET if name.endswith("backend")), "")
    backends = Backends(request.user)
    models = list_models(backends, [backends.resolve(str(backend))])[0].models if backend else ()
    return render(request, "settings_app/model_options.html", {"models": models})


def _backends(request: SignedInRequest, scope: str | None) -> Backends:
    return Backends(None if scope == "site" and request.user.is_staff else request.user)
