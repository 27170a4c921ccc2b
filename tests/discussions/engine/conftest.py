import pytest


@pytest.fixture(autouse=True)
def quick_beats(db, loopback, monkeypatch):
    loopback.use("anthropic")
    monkeypatch.setattr("discussions.engine.runner.BEAT_SECONDS", 0.02)
    monkeypatch.setattr("billing.ledger.POLL_SECONDS", 0.02)
