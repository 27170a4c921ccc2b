import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from councillib.errors import CouncilError
from councilsite.home import DATABASE_FILE, SECRET_KEY_FILE, open_home


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_an_existing_home_is_closed_to_others(tmp_path):
    tmp_path.chmod(0o755)
    open_home(str(tmp_path))
    assert mode(tmp_path) == 0o700
    assert mode(tmp_path / DATABASE_FILE) == mode(tmp_path / SECRET_KEY_FILE) == 0o600


def test_a_folder_meant_for_everyone_is_left_open(tmp_path):
    tmp_path.chmod(0o1777)
    open_home(str(tmp_path))
    assert mode(tmp_path) == 0o1777


def test_simultaneous_starts_agree_on_one_key(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        [(_, key)] = set(pool.map(open_home, [str(tmp_path / "new" / "home")] * 8))
    assert len(key) >= 50
    assert key != open_home(str(tmp_path / "other"))[1]


@pytest.mark.parametrize("location", ["file", "file/below"])
def test_an_unusable_home_names_the_variable(tmp_path, location):
    (tmp_path / "file").touch()
    with pytest.raises(CouncilError, match="Set COUNCIL_HOME"):
        open_home(str(tmp_path / location))


def test_an_emptied_key_is_not_used(tmp_path):
    (tmp_path / SECRET_KEY_FILE).touch()
    with pytest.raises(CouncilError, match="is empty"):
        open_home(str(tmp_path))
