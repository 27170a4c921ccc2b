"""An upgrade loses nothing: today's code opens a home that the first release made."""

import json
import sqlite3
import tarfile
from contextlib import closing
from urllib.parse import urljoin

import psycopg
import pytest
import requests

from councilsite.home import DATABASE_FILE
from tests.councilors.helpers import SVG
from tests.oidc import CALLBACK, provider
from tests.released_home import API_KEY, unpack
from tests.scale.servers import Postgres
from tests.site import Site

FINISHED = ["Debate", "Follow-up", "Freeform", "Review", "Verdict"]


FOLLOW_UP = """
from discussions.models import Discussion
from tests.discussions.driving import discuss
earlier = Discussion.objects.get(topic__startswith="Follow-up")
discuss(earlier.owner, "Once more?", parent=earlier)
"""


@pytest.fixture
def as_it_was_left(home, loopback):
    unpack(home)
    return Site(home, {"ANTHROPIC_BASE_URL": loopback.url})


def released_backup(folder):
    """Returns the path of a backup of the released home, as that release wrote them."""
    unpack(old := folder / "old")
    manifest = {"format": 1, "version": "0.1.0", "home": str(old)}
    (old / "council-backup.json").write_text(json.dumps(manifest))
    with tarfile.open(folder / "backup.tar.gz", "w:gz") as archive:
        for path in sorted(old.iterdir(), key=lambda path: path.name != "council-backup.json"):
            archive.add(path, path.name)
    return folder / "backup.tar.gz"


def restored(site, backup):
    process = site.spawn("restore", str(backup))
    output, _ = process.communicate(timeout=180)
    assert process.returncode == 0, output
    return site


@pytest.fixture
def from_a_backup(home, loopback, tmp_path):
    return restored(Site(home, {"ANTHROPIC_BASE_URL": loopback.url}), released_backup(tmp_path))


@pytest.fixture
def moved_to_postgresql(home, loopback, tmp_path):
    with Postgres() as postgres:
        variables = {"ANTHROPIC_BASE_URL": loopback.url, "COUNCIL_DATABASE_URL": postgres.url()}
        yield restored(Site(home, variables), released_backup(tmp_path))


@pytest.fixture
def on_postgresql(home, loopback):
    """The same rows, in a database that has had only the first release's migrations."""
    unpack(home)
    with Postgres() as postgres, closing(sqlite3.connect(home / DATABASE_FILE)) as old:
        url = postgres.url("postgres")
        site = Site(home, {"ANTHROPIC_BASE_URL": loopback.url, "COUNCIL_DATABASE_URL": url})
        for app, name in old.execute("SELECT app, max(name) FROM django_migrations GROUP BY app"):
            assert site.spawn("migrate", app, name).wait() == 0
        with psycopg.connect(url) as new:
            copy_rows(old, new)
        yield site


def copy_rows(old, new):
    ours = "^(auth_user$|accounts_|councilors_|discussions_(?!search)|settings_app_)"
    tables = new.execute("SELECT tablename FROM pg_tables WHERE tablename ~ %s", [ours])
    for (table,) in tables.fetchall():
        rows = old.execute(f"SELECT * FROM {table}")
        columns = [column[0] for column in rows.description]
        with new.cursor().copy(f"""COPY {table} ("{'", "'.join(columns)}") FROM STDIN""") as copy:
            for row in rows:
                copy.write_row(row)
        if "id" in columns:
            sequence = f"pg_get_serial_sequence('{table}', 'id')"
            new.execute(f"SELECT setval({sequence}, 1000)")


@pytest.mark.parametrize(
    "kept",
    [
        "as_it_was_left",
        pytest.param("from_a_backup", marks=pytest.mark.slow),
        pytest.param("moved_to_postgresql", marks=pytest.mark.slow),
        pytest.param("on_postgresql", marks=pytest.mark.slow),
    ],
)
def test_everything_in_a_released_home_is_found(request, kept, loopback):
    assert_everything_is_found(request.getfixturevalue(kept), loopback)


class Browser(requests.Session):
    """Sends forms, and follows no redirect."""

    def __init__(self, site):
        super().__init__()
        self.site = site

    def get(self, path):
        return super().get(urljoin(self.site.url, path), allow_redirects=False, timeout=60)

    def post(self, path, fields):
        self.get(path)
        fields = fields | {"csrfmiddlewaretoken": self.cookies["csrftoken"]}
        return super().post(self.site.url + path, fields, allow_redirects=False, timeout=60)

    def topics(self):
        history = self.get("/history/").text
        return [name for name in FINISHED if f"{name}: " in history]


@pytest.mark.slow
def test_a_released_site_moves_to_postgresql_and_single_sign_on(moved_to_postgresql, loopback):
    with provider() as idp, moved_to_postgresql as site:
        idp.register(site.url + CALLBACK)
        before, browsers = {}, {name: Browser(site) for name in ("owner", "member")}
        for name, browser in browsers.items():
            browser.post("/accounts/sign-in/", {"username": name, "password": f"{name}-password"})
            before[name] = browser.topics()
        settings = idp.fields | {"groups_claim": "groups", "join_domains": "example.com"}
        browsers["owner"].post("/accounts/sso/", settings)
        for name, browser in browsers.items():
            idp.link(browser, f"{name}-password", f"subject-of-{name}")
        browsers["owner"].post("/accounts/sso/", settings | {"passwords_off": "on"})

        password = {"username": "member", "password": "member-password"}
        assert "do not match" in Browser(site).post("/accounts/sign-in/", password).text
        for name in browsers:
            idp.sign_in(browser := Browser(site), f"subject-of-{name}")
            assert browser.topics() == before[name] != []
        assert_everything_is_found(site, loopback)

        idp.sign_in(newcomer := Browser(site), "owner")
        assert "called owner2" in newcomer.get("/").text
        assert newcomer.topics() == []


def assert_everything_is_found(site, loopback):
    found = json.loads(site.shell("import tests.released_home.reading"))
    discussions = found.pop("discussions")
    assert found == {
        "users": [["owner", True], ["member", False], ["stranger", False]],
        "password": True,
        "token": "member",
        "key": API_KEY,
        "prompts": ["Doubt everything.", "Ask why."],
        "avatar": SVG.decode(),
        "visible": [["Debate", "Review"], []],
        "taking_part": ["Debate"],
        "charged": FINISHED,
        "budget": 7,
        "search": [FINISHED, ["Debate"], ["Review"]],
        "resumed": "complete",
    }
    assert discussions.pop("Stopped")["status"] == "stopped"
    assert discussions.pop("Follow-up")["parent"] == "Freeform"
    spoken = {name: len(each["turns"]) for name, each in discussions.items()}
    assert spoken == {"Freeform": 3, "Debate": 6, "Verdict": 6, "Review": 3}
    for name, each in discussions.items():
        assert (each["mode"], each["status"]) == (name.lower(), "complete")
        assert each["sources"] == ["Die Brücke wird im Mai eröffnet.\n"]
        assert all(text in export for text in each["turns"] for export in each["exports"])

    loopback.reset()
    site.shell(FOLLOW_UP)
    first = loopback.calls[0]
    assert "Freeform: which harbour?" in first.prompt
    assert "Follow-up: and in winter?" in first.prompt
    assert "Die Brücke" in first.system
