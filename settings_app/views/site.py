"""What staff set for everyone: the site's keys, connections, the secretary and the defaults."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from councillib.views import SignedInRequest, page_for
from settings_app.backends.rows import backend_rows
from settings_app.connections import consequences, delete_connections
from settings_app.forms import ConnectionForm, SiteSettingsForm
from settings_app.models import Connection, SiteSettings
from settings_app.views.backends import change_key


@page_for("is_staff")
def site(request: SignedInRequest) -> HttpResponse:
    form = SiteSettingsForm(request.POST or None, instance=SiteSettings.load())
    if form.is_valid():
        form.save()
        messages.success(request, "Saved the secretary and the defaults.")
        return redirect("settings_app:site")
    context = {"form": form, "rows": backend_rows(None), "connections": Connection.objects.all()}
    return render(request, "settings_app/site.html", context)


@require_POST
@page_for("is_staff")
def site_keys(request: SignedInRequest) -> HttpResponse:
    return change_key(request, None, then="settings_app:site")


@page_for("is_staff")
def connection(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    instance = None if pk is None else get_object_or_404(Connection, pk=pk)
    form = ConnectionForm(request.POST or None, instance=instance)
    if form.is_valid():
        with transaction.atomic():
            form.save()
            form.save_key()
        messages.success(request, f"Saved the connection {form.instance.name}.")
        return redirect("settings_app:site")
    return render(request, "settings_app/connection.html", {"form": form, "connection": instance})


@page_for("is_staff")
def delete_connection(request: SignedInRequest, pk: int) -> HttpResponse:
    connection = get_object_or_404(Connection, pk=pk)
    if request.method != "POST":
        effects = consequences([connection], request.user)
        context = {"connection": connection, "consequences": effects}
        return render(request, "settings_app/delete_connection.html", context)
    delete_connections([connection])
    messages.success(request, f"Deleted the connection {connection.name} and its keys.")
    return redirect("settings_app:site")
