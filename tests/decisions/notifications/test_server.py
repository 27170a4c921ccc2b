"""A real server's workflows deliver, whatever befalls it."""

import time

import pytest

from tests.browser.shell import site_with_shell
from tests.decisions.notifications.receivers import free_port, hook_server, smtp_server

pytestmark = pytest.mark.slow

SET_UP = """
from django.contrib.auth.models import User
from decisions.models import Decision
from decisions.notifications import webhooks
from tests.discussions.exports.samples import stored
owner = User.objects.create_superuser("owner", "owner@example.com")
for url in {urls!r}:
    webhooks.add(owner, url, "")
Decision.objects.create(discussion=stored(owner, title="Pricing"), review_on="2020-01-01")
"""
WAITING = "from decisions.models import Delivery; print(Delivery.objects.count())"
TRIED = "from decisions.models import Delivery; print(Delivery.objects.exclude(attempts=0).count())"


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_deliveries_survive_a_kill_and_a_stalled_receiver_holds_up_no_other(tmp_path):
    port = free_port()
    variables = {"COUNCIL_SMTP_URL": f"smtp://127.0.0.1:{port}", "COUNCIL_URL": "http://localhost"}
    with (
        hook_server() as stalled,
        hook_server() as quick,
        site_with_shell(tmp_path / "home", variables) as site,
    ):
        stalled.answering.clear()
        site.shell(SET_UP.format(urls=[stalled.url, quick.url]))
        # One is done, one is in mid-request, and the mail has found no server.
        wait_for(lambda: stalled.requests and site.shell(WAITING) + site.shell(TRIED) == "2\n1\n")
        site.kill()
        stalled.answering.set()
        with smtp_server(port) as post:
            site.start()
            wait_for(lambda: site.shell(WAITING) == "0\n")
    assert [mail["Subject"] for mail in post.mails] == [
        "It is time to review your decision in “Pricing”"
    ]
    assert len(quick.ids) == 1
    assert (len(stalled.ids), len(set(stalled.ids))) == (2, 1)
    assert "private-path" not in site.log
