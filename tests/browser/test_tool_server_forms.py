from contextlib import closing

import pytest

from tests.browser.forms import FormCase, FormChecks, action, confirmed, query
from tests.tool_servers.server import Web

SERVERS = "SELECT count(*) FROM tool_servers_server"
ADMIN = "/admin/tool_servers/server/"


@pytest.fixture(autouse=True)
def _a_server_to_connect(site, tmp_path):
    with closing(Web(tmp_path)) as site.tools:
        yield
    for table in ("tool", "server"):
        query(site, f"DELETE FROM tool_servers_{table}")


def address(site, n):
    return {"url": site.tools.url}


def server(site, n):
    [(pk,)] = query(
        site,
        "INSERT INTO tool_servers_server (name, url, command, own, encrypted, secret_names, who, "
        "problem, briefing) VALUES (?, ?, '[]', 0, '', '[]', 'staff', '', '') RETURNING id",
        n,
        site.tools.url,
    )
    return {"pk": pk, **address(site, n)}


def listings(site):
    return len(site.tools.logged("starts"))


def adding(name, path, button):
    fields = {"Name": "{n}", "URL": "{url}", "Secrets": "X-Key: key-{n}"}
    return FormCase(name, path, button, "Tools of {n}", SERVERS, fields, prepare=address)


def editing(name, path):
    count, fields = f"{SERVERS} WHERE url LIKE '%/{{n}}'", {"URL": "{url}/{n}"}
    return FormCase(name, path, "Save", "8 usable", count, fields, prepare=server, edits=True)


class TestToolServerForms(FormChecks):
    cases = [
        adding("connect a tool server", "/settings/tools/new/", "Connect"),
        editing("edit a tool server", "/settings/tools/{pk}/"),
        FormCase(
            "list a server's tools",
            "/settings/tools/{pk}/",
            "List its tools again",
            "8 usable",
            listings,
            prepare=server,
            additive=True,
            posts_to="tool_servers:refresh",
        ),
        FormCase(
            "remove a tool server",
            "/settings/tools/{pk}/",
            "Remove the server",
            "Removed the tool server",
            SERVERS,
            prepare=server,
            posts_to="tool_servers:remove",
        ),
        adding("admin: add a tool server", f"{ADMIN}add/", "Save"),
        editing("admin: edit a tool server", ADMIN + "{pk}/change/"),
        FormCase(
            "admin: delete a tool server",
            ADMIN + "{pk}/delete/",
            "Yes, I’m sure",
            "was deleted",
            SERVERS,
            prepare=server,
        ),
        FormCase(
            "admin: delete selected tool servers",
            ADMIN,
            "Yes, I’m sure",
            "Successfully deleted 1",
            SERVERS,
            prepare=server,
            reveal=confirmed(action("delete_selected")),
        ),
    ]
