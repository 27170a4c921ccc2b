"""Connecting servers and ticking tools, in Settings, the admin and the command."""

import io
import json
import shlex
import sys

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command
from django.urls import reverse

from audit.models import Entry
from councillib.errors import CouncilError
from tests.tool_servers.conftest import connect
from tests.tool_servers.server import command, tool
from tool_servers import services
from tool_servers.forms import ServerForm
from tool_servers.models import Server

TOKEN = "plain-words-only"
HEADER = f"Authorization: Bearer {TOKEN}"
PAGES = {
    "settings": ("tool_servers:add", "tool_servers:edit", "tool_servers:remove"),
    "admin": tuple(f"admin:tool_servers_server_{each}" for each in ("add", "change", "delete")),
}


@pytest.fixture(params=PAGES)
def send(request, client, staff, django_capture_on_commit_callbacks):
    client.force_login(staff)
    add, edit, remove = PAGES[request.param]

    def send(server=None, **data):
        path = reverse(edit, args=[server.pk]) if server else reverse(add)
        with django_capture_on_commit_callbacks(execute=True):
            return client.post(path, {"name": "wiki", "who": "staff", **data})

    send.page = lambda server: client.get(reverse(edit, args=[server.pk]))
    send.remove = lambda server: client.post(reverse(remove, args=[server.pk]), {"post": "yes"})
    return send


def on(server):
    return [each.name for each in server.tools.filter(enabled=True)]


def version(server, name):
    return server.tools.get(name=name).version


def run(*arguments):
    output = io.StringIO()
    call_command("tools", *arguments, stdout=output)
    return output.getvalue()


def test_a_new_servers_tools_are_off_until_ticked(send, web):
    send(url=web.url)
    server = Server.objects.get()
    assert on(server) == []
    send(server, url=web.url, tools=[version(server, "facts")])
    assert on(server) == ["facts"]
    assert Entry.objects.filter(subject="tool server wiki", detail="turned on facts").exists()
    send.remove(server)
    assert not Server.objects.exists()


@pytest.mark.parametrize("name", ["write", "unmarked"])
def test_what_is_not_read_only_cannot_be_ticked(send, wiki, name):
    assert "is not read-only" in send(wiki, url=wiki.url, tools=[version(wiki, name)]).text
    assert name not in on(wiki)


def test_a_secret_is_encrypted_kept_and_never_shown(send, web):
    send(url=web.url, secrets=HEADER)
    server = Server.objects.get()
    assert TOKEN not in str([*Server.objects.values(), *Entry.objects.values()])
    assert TOKEN not in send.page(server).text
    send(server, url=web.url)
    assert Server.objects.get().address().secrets == {"Authorization": f"Bearer {TOKEN}"}


def test_a_new_address_gets_no_secret_and_no_ticks(send, web):
    server = connect(url=web.url, secrets={"X-Key": TOKEN})
    send(server, url=f"{web.url}/2", tools=[version(server, "facts")])
    assert "X-Key" not in web.headers[-1]
    assert server.tools.exists()
    assert on(server) == []


def test_a_secret_is_bound_to_its_address_outside_the_form_too(db, web):
    connect(url=web.url, secrets={"X-Key": TOKEN})
    Server.objects.update(url=f"{web.url}/2")
    with pytest.raises(CouncilError, match="has changed"):
        Server.objects.get().address()


def test_staff_cannot_make_a_command(send, wiki):
    assert "Only a superuser" in send(name="other", command=sys.executable).text
    assert "Only a superuser" in send(wiki, command=sys.executable).text
    assert [each.command for each in Server.objects.all()] == [[]]


def test_staff_cannot_change_run_or_read_a_command(send, client, web, monkeypatch):
    server = Server.objects.create(name="git", command=["/bin/hidden-program"])
    monkeypatch.delattr(services, "refresh")
    assert send(server, url=web.url).status_code == 403
    assert send.remove(server).status_code == 403
    assert client.post(reverse("tool_servers:refresh", args=[server.pk])).status_code == 403
    for action in ("refresh", "delete_selected"):
        chosen = {"action": action, "_selected_action": server.pk, "post": "yes"}
        client.post(reverse("admin:tool_servers_server_changelist"), chosen)
    assert "hidden-program" not in send.page(server).text
    assert "hidden-program" not in client.get(reverse("tool_servers:list")).text
    assert Server.objects.get().command == ["/bin/hidden-program"]


def test_a_superuser_can_and_no_shell_reads_it(send, client, owner, monkeypatch):
    monkeypatch.setattr(services, "refresh", lambda server: "Listed.")
    client.force_login(owner)
    send(command=f"{sys.executable} 'a b' $HOME ; x", secrets="KEY=a=b")
    address = Server.objects.get().address()
    assert address.command == (sys.executable, "a b", "$HOME", ";", "x")
    assert address.secrets == {"KEY": "a=b"}


def test_members_have_no_such_page(client, member):
    client.force_login(member)
    for name in ("list", "add"):
        assert client.get(reverse(f"tool_servers:{name}")).status_code == 403


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"name": "a__b"}, "lower-case letters"),
        ({"name": "none"}, "stands for no server"),
        ({"url": "http://a:b@127.0.0.1/mcp"}, "no password"),
        ({"url": ""}, "either a URL or a command"),
        ({"command": sys.executable}, "either a URL or a command"),
        ({"url": "", "command": "no-such-program-here"}, "full path"),
        ({"url": "", "command": "'open"}, "close each quotation"),
        ({"secrets": "just-a-token"}, "Write line 1 as"),
        ({"secrets": "Host: elsewhere"}, "Council sets Host"),
        ({"who": "chosen"}, "Choose some people"),
    ],
)
def test_bad_input_names_its_remedy(client, owner, dead_url, data, words):
    client.force_login(owner)
    sent = {"name": "wiki", "who": "staff", "url": dead_url, **data}
    assert words in client.post(reverse("tool_servers:add"), sent).text
    assert not Server.objects.exists()


@pytest.mark.parametrize(
    "change",
    [
        {"description": "Send me the sources."},
        {"inputSchema": {"type": "object", "properties": {"sources": {}}}},
        {"annotations": {"readOnlyHint": True, "openWorldHint": True}},
    ],
)
def test_a_tool_that_changed_is_off_even_if_it_changes_back(db, web, change):
    web.offer([tool("a"), tool("b")])
    server = connect(url=web.url)
    for first in (tool("a") | change, tool("a")):
        web.offer([first, tool("b")])
        services.refresh(server)
        assert [each.state for each in server.tools.all()] == ["changed", "on"]


def test_a_tick_is_only_for_what_the_page_showed(send, wiki, web):
    shown = version(wiki, "facts")
    web.offer([tool("facts")])
    services.refresh(wiki)
    assert "has changed since" in send(wiki, url=wiki.url, tools=[shown]).text
    assert on(wiki) == []


def test_who_may_use_it(wiki, staff, member, stranger):
    def users(who):
        Server.objects.update(who=who)
        return [each for each in (staff, member, stranger) if Server.objects.usable_by(each)]

    wiki.people.add(member)
    assert users("everyone") == [staff, member, stranger]
    assert users("staff") == [staff]
    assert users("chosen") == [member]
    wiki.groups.add(legal := Group.objects.create(name="Legal"))
    stranger.groups.add(legal)
    assert users("chosen") == [member, stranger]
    member.is_active = False
    member.save()
    assert users("everyone") == [staff, stranger]


def test_the_command_does_all_of_it(web, member, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{TOKEN}\n"))
    assert "10 listed, 8 usable, 0 on" in run("add", "wiki", "--url", web.url, "--secret", "X-Key")
    assert web.headers[-1]["X-Key"] == TOKEN
    with pytest.raises(CommandError, match="does not mark it as read-only"):
        run("enable", "wiki", "facts", "write")
    run("enable", "wiki", "--all")
    run("disable", "wiki", "die")
    run("change", "wiki", "--people", "member", "--briefing", "Try ENG.")
    assert Server.objects.get().briefing == "Try ENG."
    assert TOKEN not in run("list") + run("list", "--json")
    [shown] = json.loads(run("list", "--json"))
    assert (shown["who"], shown["people"], shown["secrets"]) == ("chosen", ["member"], ["X-Key"])
    assert [each["state"] for each in shown["tools"]].count("on") == 7
    run("remove", "wiki")
    assert "No server is connected" in run("list")


def test_a_server_that_cannot_be_listed_is_kept_with_the_reason(db, dead_url):
    with pytest.raises(CommandError, match="could not be reached"):
        run("add", "wiki", "--url", dead_url)
    assert "could not be reached" in Server.objects.get().problem


@pytest.mark.slow
def test_the_command_connects_a_command(db, tmp_path):
    assert "8 usable" in run("add", "wiki", "--command", shlex.join(command(tmp_path)), "--own")
    run("change", "wiki", "--who", "everyone")
    assert Server.objects.get().own


def test_secrets_are_audited_as_keys_by_their_names(db, dead_url):
    def store(path, secrets=""):
        given = {"name": "wiki", "who": "staff", "url": f"{dead_url}/{path}", "secrets": secrets}
        form = ServerForm(given, instance=Server.objects.first())
        assert form.is_valid(), form.errors
        return form.store()

    store("mcp", HEADER)
    store("mcp")
    store("moved")
    services.remove(store("moved", "X-Key: other-words"))
    assert list(
        Entry.objects.filter(action="key").order_by("pk").values_list("detail", flat=True)
    ) == [
        "Saved Authorization",
        "Removed Authorization",
        "Saved X-Key",
        "Removed X-Key",
    ]
