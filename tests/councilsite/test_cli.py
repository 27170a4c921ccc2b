import json
import resource
import subprocess

import pytest

from councilsite import __version__
from councilsite.home import DATABASE_FILE
from councilsite.overview import overview
from tests.councilsite.conftest import MANAGE, environment


def test_the_overview_lists_our_commands_and_not_djangos():
    listed = overview().partition("Commands:\n")[2].partition("\n\n")[0]
    names = {line.split()[0] for line in listed.splitlines()}
    assert {"serve", "token", "list"} <= names
    assert "makemigrations" not in names


def test_help_needs_no_database_and_ignores_another_projects_settings(run_council, home):
    result = run_council(DJANGO_SETTINGS_MODULE="elsewhere", DATABASE_URL="mysql://")
    assert (result.returncode, result.stdout) == (0, overview() + "\n")
    assert (home / DATABASE_FILE).stat().st_size == 0


def test_version(run_council):
    assert run_council("--version").stdout == f"council {__version__}\n"


def test_an_unknown_command_is_a_wrong_argument(run_council):
    result = run_council("serv")
    assert result.returncode == 2
    assert "Did you mean serve?" in result.stderr


def test_a_bad_setting_gets_one_line(run_council):
    result = run_council("list", COUNCIL_URL="council.test")
    assert result.returncode == 2
    assert len(result.stderr.splitlines()) == 1


def test_a_damaged_database_is_named_and_left_alone(run_council, home):
    damage = b"not a database" * 100
    (home / DATABASE_FILE).write_bytes(damage)
    result = run_council("token", "list")
    assert result.returncode == 2
    assert DATABASE_FILE in result.stderr
    assert (home / DATABASE_FILE).read_bytes() == damage


def test_the_deployment_check_is_clean_behind_https(run_council):
    result = run_council(
        "check", "--deploy", "--fail-level=WARNING", COUNCIL_URL="https://council.test"
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.slow
def test_several_commands_can_start_on_a_new_home_together(start_council):
    for process in [start_council("token", "list", "--json") for _ in range(6)]:
        output, errors = process.communicate(timeout=120)
        assert (errors, json.loads(output)) == ("", [])


def without_room(*arguments, output=subprocess.PIPE):
    """Runs a command that cannot write a byte to any file, its log included."""
    return subprocess.run(
        [*MANAGE, *arguments],
        env=environment(),
        stdout=output,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )


def test_output_to_a_full_disk_gets_one_line(tmp_path):
    with (tmp_path / "output").open("w") as output:
        result = without_room("--version", output=output)
    assert result.returncode == 2
    assert result.stderr.endswith("Free some disk space, and try again.\n")
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["list", "history", "discuss Move?", "serve --port=0", "migrate"]
)
def test_a_full_disk_gets_one_line(run_council, command):
    run_council("token", "list")
    result = without_room(*command.split())
    assert result.returncode == 2
    assert "free space" in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.slow
def test_reading_a_decision_does_not_import_what_starts_a_discussion(run_council):
    code = "import sys, decisions.record_export; print('discussions.services' in sys.modules)"
    assert run_council("shell", "--no-imports", "-c", code).stdout == "False\n"


@pytest.mark.slow
def test_commands_do_not_import_dbos(run_council):
    code = "import sys, councilsite.urls, discussions.engine.process; print('dbos' in sys.modules)"
    assert run_council("shell", "--no-imports", "-c", code).stdout == "False\n"
