import pytest
from django.db import connection

from discussions.preparing import prepare
from discussions.proposal import Proposal
from settings_app.reading.source import Reading


@pytest.mark.django_db(transaction=True)
def test_no_pooled_connection_is_held_while_links_are_fetched(loopback, monkeypatch):
    held = []

    def read_links(links, allow_private):
        held.append(connection.connection is not None)
        return Reading()

    loopback.use("anthropic")
    monkeypatch.setattr("discussions.preparing.read_links", read_links)
    prepare(None, Proposal("Is https://example.com/plan sound?"))
    assert held == [connection.vendor == "sqlite"]
