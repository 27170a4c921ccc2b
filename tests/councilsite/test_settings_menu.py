import re

import pytest
from django.contrib.auth.models import User


def links_of(client, path, having=""):
    menu = client.get(path).text.partition('aria-label="Settings"')[2].partition("</nav>")[0]
    return re.findall(rf'<a href="([^"]+)"[^>]*{having}[^>]*>([^<]+)', menu)


@pytest.mark.parametrize(("name", "count"), [("member", 6), ("staff", 17), ("owner", 18)])
def test_it_lists_only_pages_that_the_person_can_open(client, owner, staff, member, name, count):
    client.force_login(User.objects.get(username=name))
    listed = links_of(client, "/accounts/tokens/")
    assert len(listed) == count
    assert {client.get(address).status_code for address in dict(listed)} == {200}


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        ("/settings/", ["You", "Keys"]),
        ("/settings/tools/new/", ["Site", "Tools"]),
        ("/accounts/sso/", ["People", "Sign-on"]),
        ("/accounts/sso/link/", ["You", "Password"]),
    ],
)
def test_it_marks_the_part_and_the_page(client, owner, settings, dead_url, path, marked):
    settings.COUNCIL_OIDC = {"issuer": dead_url, "client_id": "council", "secret": "made-up"}
    client.force_login(owner)
    assert [label for _, label in links_of(client, path, "aria-current")] == marked
