import pytest

from tests.discussions.changes.repository import SETTINGS, Repository


@pytest.fixture
def repository(tmp_path, monkeypatch):
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    return Repository(tmp_path / "repository")
