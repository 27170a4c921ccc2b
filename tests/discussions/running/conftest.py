import pytest


@pytest.fixture(autouse=True)
def quick_beats(db, loopback, monkeypatch):
    loopback.use("anthropic")
    monkeypatch.setattr("discussions.running.runner.BEAT_SECONDS", 0.02)
    monkeypatch.setattr("discussions.running.speaking.BUDGET_POLL_SECONDS", 0.02)
