"""Restoring a SQLite backup into PostgreSQL."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from filelock import FileLock

from billing.models import Allowance, OwnAddress
from councillib.errors import CouncilError
from councilsite.home import DATABASE_FILE
from councilsite.postgres.transfer import _json, _require_fit
from councilsite.schema import MADE_UNASKED, stored_models
from decisions.models import Retention
from tests.councilsite.test_backup import START, contents, council
from tests.released_home import unpack
from tests.scale.servers import Postgres, eventually
from tests.site import Site

SNAPSHOT = "import tests.councilsite.snapshot"
AWKWARD = r"""
from datetime import UTC, datetime
from decimal import Decimal
from django.contrib.auth.models import Group, Permission, User
from billing.models import Allowance, Charge, OwnAddress, PrivacyRule
from councilsite.accounts.sso.models import ClaimedMembership, Identity, KeptGroup, SignOn
from councilsite.api.chat.models import ChatRequest
from decisions.models import Retention
from tool_servers.models import Server
from discussions.models import Discussion, Infographic, Turn
member = User.objects.get(username="member")
group = Group.objects.create(name="Légal\t\\N")
group.permissions.set(Permission.objects.filter(codename__startswith="view")[:3])
member.groups.add(group)
member.user_permissions.add(Permission.objects.last())
User.objects.create(pk=500, username="gone").delete()
Charge.objects.filter(pk=1).update(
    cost=Decimal("0.000000001"),
    counted=Decimal("987654.321098765"),
    at=datetime(2026, 3, 29, 1, 30, 0, 1, UTC),
)
debate = Discussion.objects.get(topic__startswith="Debate")
Infographic.objects.create(discussion=debate, status="complete", image=bytes(range(256)) * 40_000)
Infographic.objects.create(discussion=debate, status="failed", error="\\.\r\n\\N", cost=None)
Turn.objects.filter(pk=1).update(text="a\0b 😀", data={"k\0": ["\ud800", "😀", "\\u0000", 0.1]})
Turn.objects.filter(pk=2).update(input_tokens=2**31 - 1, data={"fine": "😀"})
Discussion.objects.filter(pk=debate.pk).update(title="é" * 200)
Allowance.objects.create(group=group, monthly_budget=None)
PrivacyRule.objects.create(group=group, backends=["anthropic"])
OwnAddress.objects.create(url="https://llm.example.com/v1")
Retention.objects.create(days=36_500)
ChatRequest.objects.create(discussion=debate, digest="d", state="answered")
server = Server(name="wiki", command=["wiki", "é"], who="chosen")
server.set_secrets({"KEY": "plain-words-only"})
server.save()
server.people.add(member)
server.groups.add(group)
server.tools.create(name="find", schema='{"b": 1, "a": 2}', digest="d", enabled=True)
sign_on = SignOn(issuer="https://id.example.com", client_id="council")
sign_on.set_secret("other-words-only")
sign_on.save()
Identity.objects.create(user=member, issuer=sign_on.issuer, subject="1")
KeptGroup.objects.create(name="legal", group=group)
ClaimedMembership.objects.create(user=member, group=group)
"""


def failure(site, *arguments):
    process = site.spawn(*map(str, arguments))
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 2, output
    return output


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A site on SQLite, with awkward values and a queued debate, and its backup beside it."""
    unpack(home := tmp_path_factory.mktemp("old") / "home")
    site = Site(home, {})
    site.rows = json.loads(site.shell(AWKWARD + START + SNAPSHOT))
    site.backup = home.parent / "backup.tar.gz"
    council(site, "backup", site.backup)
    return site


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    """Its first database has been migrated and visited by an earlier start."""
    with Postgres() as postgres:
        postgres.started = postgres.new_database()
        variables = {"COUNCIL_DATABASE_URL": postgres.url(postgres.started)}
        Site(tmp_path_factory.mktemp("started"), variables).shell(
            "from councilsite.accounts.links import setup_path; setup_path()\n"
            "from django.core.management import call_command; call_command('list')"
        )
        yield postgres


@pytest.fixture
def new(home, postgres, loopback):
    database = postgres.new_database(postgres.started)
    variables = {"COUNCIL_DATABASE_URL": postgres.url(database), "ANTHROPIC_BASE_URL": loopback.url}
    site = Site(home, variables)
    site.query = lambda statement: postgres.query(statement, database=database)
    return site


@pytest.mark.slow
def test_every_row_arrives_and_the_site_goes_on(old, new):
    before = old.backup.read_bytes()
    said = council(new, "restore", old.backup)
    rows, expected = json.loads(new.shell(SNAPSHOT)), json.loads(json.dumps(old.rows))

    turns, discussions = expected["discussions_turn"], expected["discussions_discussion"]
    turns["1"] |= {"text": "a\ufffdb 😀", "data": {"k\ufffd": ["\ufffd", "😀", "\\u0000", 0.1]}}
    for row in expected["councilors_councilor"].values():
        row["stamp"] = ""
    last = rows["audit_entry"].pop(max(rows["audit_entry"], key=int))
    assert (last["detail"].split()[0], last["via"]) == ("Restored", "command")
    assert rows == expected
    assert ["discussions_turn", str(len(turns))] in [line.split() for line in said.splitlines()]
    repaired = [line.split()[0] for line in said.splitlines() if "has the original" in line]
    assert sorted(repaired) == ["discussions_turn.data", "discussions_turn.text"]
    assert old.backup.read_bytes() == before
    assert (new.home / "encryption.key").read_bytes() == (old.home / "encryption.key").read_bytes()
    assert new.query("SELECT count(*) FROM discussions_search") == [(len(discussions),)]
    assert new.query("SELECT nextval('auth_user_id_seq')") == [(501,)]

    with new:
        status = "SELECT status FROM discussions_discussion WHERE topic = 'Is this live?'"
        eventually(lambda: new.query(status) == [("complete",)])
    elsewhere = Site(new.home / "other", new.environment | {"COUNCIL_HOME": f"{new.home}/other"})
    elsewhere.home.mkdir()
    assert "holds a site already" in failure(elsewhere, "restore", old.backup)


@pytest.mark.slow
def test_a_restore_that_fails_at_its_commit_leaves_nothing(old, new):
    new.query(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " IF NEW.detail LIKE 'Restored%' THEN RAISE 'disk full' USING ERRCODE = '53100'; END IF;"
        " RETURN NULL; END $$;"
        " CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON audit_entry INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION refuse()"
    )
    (new.home / "django-secret.key").write_text("made by an earlier start")
    assert "disk full" in failure(new, "restore", old.backup)
    left = contents(new.home)
    left.pop("council.log")
    assert left == {"django-secret.key": b"made by an earlier start", DATABASE_FILE: b""}
    assert new.query("SELECT count(*) FROM auth_user") == [(0,)]


@pytest.mark.slow
def test_rows_that_go_missing_are_noticed(old, new):
    new.query(
        "CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;"
        " CREATE TRIGGER lose BEFORE INSERT ON discussions_infographic"
        " FOR EACH ROW EXECUTE FUNCTION lose()"
    )
    assert "in discussions_infographic, but 0 arrived" in failure(new, "restore", old.backup)


@pytest.mark.slow
def test_a_server_on_the_empty_database_must_stop_first(old, new):
    with FileLock(new.home / "worker-0123.lock"):
        assert "Stop that server" in failure(new, "restore", old.backup)


@pytest.mark.slow
def test_only_setting_the_variable_says_how_to_move(old, new):
    shutil.copytree(old.home, new.home, dirs_exist_ok=True)
    assert "council restore council.tar.gz" in failure(new, "serve", "--port", 0)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [(r'"\ud83d\ude00"', "😀"), (r'"\\u0000"', r"\u0000"), (r'["\u0000\udc00"]', ["\ufffd" * 2])],
)
def test_json_loses_only_what_postgresql_refuses(stored, expected):
    assert json.loads(_json(stored)[0]) == expected


def test_what_does_not_fit_its_column_is_named_and_never_cut(monkeypatch):
    monkeypatch.setattr(connection.ops, "integer_field_range", lambda kind: (0, 2**31 - 1))
    with closing(sqlite3.connect(":memory:")) as source:
        source.execute("CREATE TABLE billing_ownaddress (id, url)")
        rows = [(1, "é" * 500), (2, "é" * 501)]
        source.executemany("INSERT INTO billing_ownaddress VALUES (?, ?)", rows)
        source.execute("CREATE TABLE decisions_retention (id, days)")
        source.executemany("INSERT INTO decisions_retention VALUES (?, ?)", [(1, 2**31), (2, None)])
        with pytest.raises(CouncilError) as caught:
            _require_fit(source, [OwnAddress, Retention])
    assert str(caught.value).splitlines()[1:-1] == [
        "  billing_ownaddress.url has more than 500 characters, in these rows: 2",
        "  decisions_retention.days is not from 0 to 2,147,483,647, in these rows: 1",
    ]


def test_a_sum_that_is_too_large_is_named():
    with closing(sqlite3.connect(":memory:")) as source:
        columns = ", ".join(field.column for field in Allowance._meta.fields)
        source.execute(f"CREATE TABLE billing_allowance ({columns})")
        rows = [(1, 20.5), (2, 999_999_999)]
        source.executemany("INSERT INTO billing_allowance (id, monthly_budget) VALUES (?, ?)", rows)
        with pytest.raises(CouncilError, match=r"monthly_budget is [\d,]+ or more, .*: 2\n"):
            _require_fit(source, [Allowance])


def test_the_tables_that_a_start_fills_exist():
    assert set(MADE_UNASKED) <= {model._meta.db_table for model in stored_models()}
