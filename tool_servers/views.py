"""Settings → Tools, for staff."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from councillib.views import SignedInRequest, page_for
from tool_servers import services
from tool_servers.forms import ONLY_SUPERUSERS, ServerForm
from tool_servers.models import Server
from tool_servers.reports import refresh_and_tell


@require_safe
@page_for("is_staff")
def servers(request: SignedInRequest) -> HttpResponse:
    counted = Server.objects.order_by("name").annotate(
        listed=Count("tools"),
        on=Count("tools", filter=Q(tools__enabled=True)),
        changed=Count("tools", filter=Q(tools__changed=True)),
    )
    rows = [(server, server.may_be_changed_by(request.user)) for server in counted]
    return render(request, "tool_servers/list.html", {"rows": rows})


@page_for("is_staff")
def edit(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    server = None if pk is None else _changeable(request, pk)
    sent = request.POST if request.method == "POST" else None
    form = ServerForm(sent, instance=server, may_run_commands=request.user.is_superuser)
    if not form.is_valid():
        return render(request, "tool_servers/edit.html", {"form": form, "server": server})
    saved = form.store()
    messages.success(request, f"Saved the tool server {saved}.")
    if not form.needs_listing:
        return redirect("tool_servers:list")
    refresh_and_tell(request, saved)
    return redirect("tool_servers:edit", saved.pk)


@require_POST
@page_for("is_staff")
def refresh(request: SignedInRequest, pk: int) -> HttpResponse:
    refresh_and_tell(request, _changeable(request, pk))
    return redirect("tool_servers:edit", pk)


@require_POST
@page_for("is_staff")
def remove(request: SignedInRequest, pk: int) -> HttpResponse:
    if Server.objects.filter(pk=pk).exists():
        services.remove(_changeable(request, pk))
    messages.success(request, "Removed the tool server. Results that discussions hold are kept.")
    return redirect("tool_servers:list")


def _changeable(request: SignedInRequest, pk: int) -> Server:
    server = get_object_or_404(Server, pk=pk)
    if not server.may_be_changed_by(request.user):
        raise PermissionDenied(ONLY_SUPERUSERS)
    return server
