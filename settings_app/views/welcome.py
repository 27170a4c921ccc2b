"""The owner's first choice: what the council runs on."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from councillib.errors import CouncilError
from councillib.providers.local import weights
from councillib.providers.local.memory import GB
from councillib.views import SignedInRequest, page_for
from settings_app.backends.catalog import Backends
from settings_app.backends.checks import check_connection
from settings_app.backends.download import latest_download, start_download
from settings_app.forms import KeyForm
from settings_app.keys.keyring import is_saved, save_key
from settings_app.keys.scanner import Scan
from settings_app.models import SiteSettings
from settings_app.preferences import preferences


@page_for("is_superuser")
def welcome(request: SignedInRequest) -> HttpResponse:
    form = KeyForm(request.POST if "key" in request.POST else None)
    try:
        if form.is_valid():
            return _adopt_key(request, form.cleaned_data["backend"], form.cleaned_data["key"])
        if "found" in request.POST:
            return _adopt_found_key(request, request.POST.get("found"))
        if "use" in request.POST:
            _prefer(request.POST.get("use", ""))
            return redirect("/")
    except CouncilError as error:
        messages.error(request, str(error))
    return render(request, "settings_app/welcome.html", {"form": form} | _offers() | _built_in())


@page_for("is_superuser")
def download(request: SignedInRequest) -> HttpResponse:
    model = preferences().local_model
    if "pause" in request.POST:
        if running := latest_download(model):
            running.stopping = True
    elif request.method == "POST":
        start_download(model)
    return render(request, "settings_app/welcome.html#built_in", _built_in())


def _offers() -> dict[str, object]:
    statuses = {status.name: status for status in Backends(None).statuses()}
    found = [
        (statuses[candidate.backend], candidate)
        for candidate in Scan().candidates
        if not is_saved(None, candidate.backend, candidate.key)
    ]
    offered = {(status.name, candidate.masked) for status, candidate in found}
    ready = [
        status
        for status in statuses.values()
        if status.ready
        and status.name not in {"ollama", "local"}
        and (status.name, status.masked_key) not in offered
    ]
    return {"found": found, "ready": ready, "ollama": statuses["ollama"]}


def _built_in() -> dict[str, object]:
    model = preferences().local_model
    download = latest_download(model)
    if download and download.is_alive():
        return {"model": model, "running": download, "size_gb": download.total / GB}
    try:
        weights.check_can_run(model)
        return {
            "model": model,
            "size_gb": weights.download_size(model) / GB,
            "downloaded": weights.is_downloaded(model),
            "ended": download,
        }
    except CouncilError as error:
        return {"model": model, "obstacle": error}


def _adopt_found_key(request: SignedInRequest, id: str | None) -> HttpResponse:
    for candidate in Scan().candidates:
        if candidate.id == id:
            return _adopt_key(request, candidate.backend, candidate.key)
    raise CouncilError("That key is no longer where it was found. Choose again.")


def _adopt_key(request: SignedInRequest, backend: str, key: str) -> HttpResponse:
    backends = Backends(None)
    is_set_up = not backends.problem(backend)
    backends.try_key(backend, key)
    result = check_connection(backends, backend)
    if result.key_refused:
        raise CouncilError(f"The key was not saved. {result.detail}")
    if is_set_up and not result.ok:
        raise CouncilError(
            f"The key was not saved, and {backend} is as it was. {result.detail} "
            "To save it untested, use Settings › General."
        )
    saved = save_key(None, backend, key)
    if not result.ok:
        messages.warning(request, f"The key was saved, but its test failed. {result.detail}")
        return redirect("settings_app:welcome")
    _prefer(backend)
    messages.success(request, f"The {backend} key {saved.masked} works. Ask your first question.")
    return redirect("/")


def _prefer(backend: str) -> None:
    """Pin the default only if it would be another, so that a key added later can take over."""
    backends = Backends(None)
    backends.endpoint(backend)
    if backends.resolve("default") != backend:
        SiteSettings.objects.update_or_create(
            defaults={"default_backend": backend, "default_model": ""}
        )
