import pytest
from django.db import connection

from councillib.documents.source import ReadResult
from discussions.start.prepare import prepare
from discussions.start.proposal import Proposal


@pytest.mark.django_db(transaction=True)
def test_no_pooled_connection_is_held_while_links_are_fetched(loopback, monkeypatch):
    held = []

    def read_links(links, allow_private, visit):
        held.append(connection.connection is not None)
        return ReadResult()

    loopback.use("anthropic")
    monkeypatch.setattr("discussions.start.prepare.read_links", read_links)
    prepare(None, Proposal("Is https://example.com/plan sound?"))
    assert held == [connection.vendor == "sqlite"]
