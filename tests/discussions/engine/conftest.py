import pytest


@pytest.fixture(autouse=True)
def quick_beats(db, loopback, monkeypatch):
    loopback.use("anthropic")
    monkeypatch.setattr("discussions.engine.runner.BEAT_SECONDS", 0.02)
    monkeypatch.setattr("discussions.engine.turn.BUDGET_POLL_SECONDS", 0.02)
