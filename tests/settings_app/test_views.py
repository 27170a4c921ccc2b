import pytest
from django.contrib.auth.models import Group
from django.urls import reverse

from billing.models import OwnAddress
from settings_app.backends.catalog import Backends
from settings_app.keys.keyring import save_key
from settings_app.models import ApiKey, Connection, SiteSettings
from settings_app.preferences import preferences
from settings_app.urls import urlpatterns

KEY = "sk-ant-0123456789abcdefghijklmnopqrstuv"
ROLES = ["anonymous", "member", "staff", "owner"]
LEAST_ROLE = {
    "keys": "member",
    "available_models": "member",
    "model_options": "member",
    "test_connection": "staff",
    "site": "staff",
    "site_keys": "staff",
    "add_connection": "staff",
    "edit_connection": "staff",
    "delete_connection": "staff",
    "privacy": "staff",
    "unmark": "staff",
    "site_rule": "staff",
    "group_rule": "staff",
    "welcome": "owner",
    "download": "owner",
}


@pytest.fixture(autouse=True)
def no_real_keys_or_downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COUNCIL_LOCAL_MODEL", str(tmp_path / "no-model"))


@pytest.fixture
def staff(django_user_model, owner):
    return django_user_model.objects.create_user("staff", is_staff=True)


def url(name, *args):
    return reverse(f"settings_app:{name}", args=args)


@pytest.mark.parametrize("role", ROLES)
def test_every_route_admits_only_its_role(client, request, owner, role):
    if role != "anonymous":
        client.force_login(request.getfixturevalue(role))
    for route in urlpatterns:
        lab, _ = Connection.objects.get_or_create(name="lab", base_url="http://127.0.0.1:9")
        Group.objects.get_or_create(pk=lab.pk, name=f"Group {lab.pk}")
        OwnAddress.objects.get_or_create(pk=lab.pk, url=f"http://127.0.0.1:9/{lab.pk}")
        response = client.post(url(route.name, *[lab.pk] * len(route.pattern.converters)))
        if role == "anonymous":
            assert response.url.startswith(reverse("accounts:sign_in")), route.name
        elif ROLES.index(role) < ROLES.index(LEAST_ROLE[route.name]):
            assert response.status_code == 403, route.name
        else:
            assert response.status_code in {200, 302, 400}, route.name


def test_a_member_saves_tests_and_removes_only_their_own_key(client, member, loopback):
    loopback.use("anthropic")
    save_key(None, "anthropic", "the-site-key-0123-wxyz")
    client.force_login(member)
    assert "wxyz" not in client.get(url("keys")).text
    page = client.post(url("keys"), {"backend": "anthropic", "key": KEY}, follow=True).text
    assert "sk-a…stuv" in page
    assert KEY not in page
    tested = client.post(url("test_connection"), {"backend": "anthropic", "scope": "site"})
    assert "It works" in tested.text
    assert [call.key for call in loopback.calls] == [KEY]
    client.post(url("keys"), {"backend": "anthropic", "remove": ""})
    assert ApiKey.objects.get().user is None


def test_model_names_are_listed_as_text(client, member, loopback):
    loopback.use("ollama")
    loopback.models["ollama"] = ['"><img src=x>']
    client.force_login(member)
    for name, backend in [("model_options", "default"), ("available_models", "ollama")]:
        text = client.get(url(name), {"backend": backend}).text
        assert "&lt;img src=x&gt;" in text
        assert "<img" not in text
    assert "<option" not in client.get(url("model_options"), {"backend": "nowhere"}).text


def test_staff_add_a_connection_with_its_key(client, staff):
    client.force_login(staff)
    fields = {"name": "lab", "base_url": "http://vllm:8000/v1/", "key": KEY}
    client.post(url("add_connection"), fields)
    client.post(url("edit_connection", Connection.objects.get().pk), fields | {"key": ""})
    endpoint = Backends(None).endpoint("lab")
    assert (endpoint.base_url, endpoint.api_key) == ("http://vllm:8000/v1", KEY)


@pytest.mark.parametrize(
    "fault",
    [
        {"name": "openai"},
        {"name": "My Lab"},
        {"base_url": "file:///tmp/x"},
        {"base_url": "localhost:1234"},
        {"base_url": "http://host:port"},
        {"base_url": "http://name:password@host"},
    ],
)
def test_a_faulty_connection_is_refused_and_keeps_the_typed_key(client, staff, fault):
    client.force_login(staff)
    fields = {"name": "lab", "base_url": "http://vllm:8000/v1", "key": KEY} | fault
    response = client.post(url("add_connection"), fields)
    assert list(response.context["form"].errors) == list(fault)
    assert KEY in response.text
    assert "no-store" in response["Cache-Control"]


def test_staff_set_the_secretary_and_defaults(client, staff):
    client.force_login(staff)
    faulty = client.post(url("site"), {"secretary_model": "m", "local_model": "no such thing"})
    assert set(faulty.context["form"].errors) == {"secretary_model", "local_model"}
    assert not SiteSettings.objects.exists()
    fields = {
        "secretary_backend": "google",
        "default_councilor_ids": "critic, starters/creative,critic",
    }
    assert 'value="critic, starters/creative"' in client.post(url("site"), fields, follow=True).text
    assert preferences().default_councilor_ids == ("critic", "starters/creative")
    assert preferences().secretary_backend == "google"


def test_a_broken_config_is_explained_to_staff_only(client, home, member, staff):
    (home / "config.json").write_text("{\n,")
    client.force_login(staff)
    assert "config.json, line 2" in client.get(url("site")).text
    client.force_login(member)
    assert "tell whoever runs this site" in client.get(url("keys")).text
    assert str(home) not in client.get("/").text


@pytest.mark.parametrize(
    ("page", "fields"),
    [
        ("settings_app:test_connection", {"backend": "anthropic", "full": "yes"}),
        ("admin:settings_app_backends", {"full": "anthropic"}),
    ],
)
def test_each_feature_of_a_backend_is_reported(client, staff, loopback, page, fields):
    loopback.use("anthropic")
    client.force_login(staff)
    text = client.post(reverse(page), fields).text
    assert '<th scope="row">Streaming</th><td>Works.' in text
    assert '<th scope="row">Caching</th>' in text


def test_a_connection_can_use_the_responses_api(client, staff, dead_url):
    client.force_login(staff)
    client.post(url("add_connection"), {"name": "lab", "base_url": dead_url, "use_responses": "on"})
    assert Connection.objects.get().use_responses


def test_a_stale_tab_does_not_undo_anothers_defaults(client, staff):
    client.force_login(staff)
    version = client.get(url("site")).context["form"]["version"].value()
    client.post(url("site"), {"version": version, "secretary_prompt": "Theirs."})
    refusal = client.post(url("site"), {"version": version, "default_mode": "debate"})
    assert "Secretary prompt is now “Theirs.”" in refusal.text
    assert preferences().secretary_prompt == "Theirs."
