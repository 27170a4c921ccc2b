import json
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from settings_app.backends.catalog import Backends
from settings_app.keys.env_files import assignments, read_assignments
from settings_app.keys.keyring import save_key
from settings_app.keys.scanner import Scan
from settings_app.models import ApiKey

KEY = "sk-proj-0123456789abcdefghij_klmnop-qrst"
OTHER = "sk-proj-9876543210abcdefghij_klmnop-wxyz"


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def run(*args):
    output = StringIO()
    call_command(*args, stdout=output, stderr=StringIO())
    assert KEY not in output.getvalue()
    return output.getvalue()


@pytest.mark.parametrize(
    "line",
    [
        "OPENAI_API_KEY=@",
        "  export OPENAI_API_KEY='@'  # it's the team's",
        'OPENAI_API_KEY = " @ "',
        "OPENAI_API_KEY=@ # it's mine",
        "openai_api_key=@",
        "OPENAI_API_KEY=“@”",
        "OPENAI_API_KEY=@; export OPENAI_API_KEY",
        'declare -x OPENAI_API_KEY="@"',
        "set -gx OPENAI_API_KEY @",
        'set --global --export OPENAI_API_KEY "@"',
        'set "OPENAI_API_KEY=@"',
        'setx OPENAI_API_KEY "@"',
        '$Env:OPENAI_API_KEY = "@"',
    ],
)
def test_finds_a_key_however_it_is_assigned(line):
    [found] = assignments(line.replace("@", KEY))
    assert (found.variable, found.key) == ("OPENAI_API_KEY", KEY)


@pytest.mark.parametrize(
    "line",
    [
        f"# OPENAI_API_KEY={KEY}",
        f"OLD_OPENAI_API_KEY={KEY}",
        f"OPENAI_API_KEY_2={KEY}",
        "OPENAI_API_KEY=",
        "OPENAI_API_KEY= # fill in",
        "OPENAI_API_KEY is needed for the tests",
        "OPENAI_API_KEY=your-key-here",
        "OPENAI_API_KEY=sk-...",
        "OPENAI_API_KEY=sk-xxxxxxxx",
        "OPENAI_API_KEY=<key>",
        "OPENAI_API_KEY=op://vault/item",
        "export OPENAI_API_KEY=$(touch ran)",
        "export OPENAI_API_KEY=`touch ran`",
        'export OPENAI_API_KEY="${OTHER}"',
        "set -gx OPENAI_API_KEY (touch ran)",
        "set OPENAI_API_KEY=%OTHER%",
    ],
)
def test_skips_what_is_not_a_key(line):
    assert list(assignments(line)) == []
    assert not Path("ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_reads_windows_files(encoding):
    Path(".env").write_bytes(f"OPENAI_API_KEY={KEY}\r\n# clé privée\r\n".encode(encoding))
    assert [found.key for found in read_assignments(Path(".env"))] == [KEY]


def test_lists_each_key_once_with_all_its_sources(user_home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    Path(".env.local").write_text(f"\nOPENAI_API_KEY={KEY}")
    (user_home / ".zshrc").write_text(f"export GOOGLE_GEMINI_API_KEY={OTHER}")
    (user_home / ".bashrc").write_bytes(b"#" * 1_000_001)
    scan = Scan()
    assert [(found.backend, found.sources) for found in scan.candidates] == [
        ("google", [f"{user_home}/.zshrc, line 1"]),
        ("openai", ["OPENAI_API_KEY in the environment", f"{Path.cwd()}/.env.local, line 2"]),
    ]
    assert "over 1 MB" in scan.warnings[0]


def test_nothing_is_saved_without_agreement(db):
    Path(".env").write_text(f"OPENAI_API_KEY={KEY}")
    assert "…qrst" in run("scan_keys", "--yes")
    assert run("config", "scan") == run("scan_keys")
    with pytest.raises(CommandError, match="Add --yes"):
        run("config", "import")
    with pytest.raises(CommandError, match="no readable file"):
        run("config", "import", "missing.env", "--yes")
    assert not ApiKey.objects.exists()


def test_import_prefers_the_file_named_and_its_last_assignment(db, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")
    Path("keys.txt").write_text(f"OPENAI_API_KEY={OTHER}\nOPENAI_API_KEY={KEY}")
    listed = json.loads(run("scan_keys", "keys.txt", "--import", "--yes", "--json"))
    assert [found["saved"] for found in listed] == [True, False, False]
    assert len({found["id"] for found in listed}) == 3
    assert Backends(None).endpoint("openai").api_key == KEY
    assert "Already saved" in run("config", "import", "keys.txt", "--yes")


def test_a_saved_key_is_replaced_only_when_asked(member):
    save_key(member, "openai", OTHER)
    Path(".env").write_text(f"OPENAI_API_KEY={KEY}")
    assert "Kept the saved" in run("config", "import", "--yes", "--user", "member")
    assert Backends(member).endpoint("openai").api_key == OTHER
    run("config", "import", "--yes", "--replace", "--user", "member")
    assert Backends(member).endpoint("openai").api_key == KEY
    assert ApiKey.objects.get().user == member


def test_on_a_terminal_each_candidate_is_offered_in_turn(db, monkeypatch):
    Path(".env").write_text(f"OPENAI_API_KEY={KEY}\nOPENAI_API_KEY={OTHER}")
    keyboard = StringIO("n\ny\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    run("config", "import")
    assert ApiKey.objects.get().masked.endswith("qrst")


def test_a_mistyped_path_hides_no_other_result(db, capsys):
    Path("keys.txt").write_text(f"OPENAI_API_KEY={KEY}")
    with pytest.raises(CommandError, match=r"missing\.env"):
        call_command("scan_keys", "missing.env", "keys.txt")
    assert "keys.txt, line 1" in capsys.readouterr().out
