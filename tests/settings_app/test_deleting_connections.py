import json

import pytest
from django.urls import reverse

from councilors import services
from settings_app.backends.catalog import Backends
from settings_app.keys.keyring import save_key
from settings_app.models import ApiKey, Connection, SiteSettings
from settings_app.preferences import preferences


@pytest.fixture
def lab(client, owner, member, dead_url):
    client.force_login(owner)
    lab = Connection.objects.create(name="lab", base_url=dead_url, default_model="m")
    SiteSettings.objects.create(default_backend="lab", default_model="m", secretary_backend="lab")
    for user, backend in [(None, "lab"), (member, "lab"), (None, "google")]:
        save_key(user, backend, "a-key")
    return lab


def routes(lab):
    """For each way of deleting: its address, and the fields that ask for its page."""
    selected = {"action": "delete_selected", "_selected_action": lab.pk}
    return {
        "portal": (reverse("settings_app:delete_connection", args=[lab.pk]), None),
        "admin": (reverse("admin:settings_app_connection_delete", args=[lab.pk]), None),
        "selection": (reverse("admin:settings_app_connection_changelist"), selected),
    }


@pytest.mark.parametrize("route", ["portal", "admin", "selection"])
def test_what_depends_on_it_is_said_first_and_then_moves_on(client, owner, member, lab, route):
    for user, name in [(owner, "Ada"), (member, "Secret")]:
        services.create(user, {"name": name, "description": "d", "backend": "lab", "prompt": "p"})
    address, fields = routes(lab)[route]
    page = (client.post(address, fields) if fields else client.get(address)).text
    assert "Google takes its place" in page
    assert "The secretary runs on lab" in page
    assert "another backend: Ada" in page
    assert "2 saved keys for lab will be deleted, of which 1 is personal" in page
    assert preferences().default_backend == "lab"
    assert ApiKey.objects.count() == 3

    client.post(address, {"post": "yes", **(fields or {})})
    assert not Connection.objects.exists()
    assert Backends(None).default().backend == "google"
    assert Backends(None).default().model != "m"
    assert preferences().secretary_backend == ""


def test_a_default_that_config_json_names_is_not_promised_a_successor(client, lab, home):
    (home / "config.json").write_text(json.dumps({"defaults": {"backend": "lab"}}))
    assert "cannot run until you choose another" in client.get(routes(lab)["portal"][0]).text


def test_the_admin_calls_no_untested_backend_ready(client, lab, monkeypatch, tmp_path):
    monkeypatch.setenv("COUNCIL_LOCAL_MODEL", str(tmp_path / "absent"))
    page = client.get(reverse("admin:settings_app_backends"))
    states = {row.status.name: row.state for row in page.context["rows"]}
    assert states["lab"] == "Configured"
    assert states["local"] in {"Not downloaded", "Not available"}
    assert "Ready" not in page.text
