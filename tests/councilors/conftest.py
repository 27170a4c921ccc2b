import os
import shutil

import pytest

from tests.councilors.helpers import git, write_councilor


@pytest.fixture(autouse=True)
def own_account(db, tmp_path_factory, monkeypatch):
    """Keeps the developer's skills and git configuration out of the tests."""
    folder = tmp_path_factory.mktemp("account")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
def starters(settings, tmp_path):
    """An installation whose starters a test may upgrade."""
    settings.COUNCIL_STARTERS_DIR = shutil.copytree(
        settings.COUNCIL_STARTERS_DIR, tmp_path / "installed" / "council"
    )
    return settings.COUNCIL_STARTERS_DIR


@pytest.fixture
def team(tmp_path):
    for slug in ("lawyer", "medic"):
        write_councilor(tmp_path / "team" / slug)
    return tmp_path / "team"


@pytest.fixture
def remote(team, tmp_path):
    """A bare repository of the team, with `team` as a second clone of it."""
    bare = tmp_path / "panel.git"
    git(tmp_path, "init", "--bare", "--initial-branch=main", bare)
    git(team, "init", "--initial-branch=main")
    git(team, "remote", "add", "origin", bare)
    git(team, "add", "--all")
    git(team, "commit", "--message=Start")
    git(team, "push", "--set-upstream", "origin", "main")
    return bare
