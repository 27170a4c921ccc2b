"""The audit log's page and its CSV."""

import csv
import io
from datetime import UTC, datetime

import pytest
from asgiref.sync import async_to_sync

from audit import views
from audit.models import Action, Entry
from tests.audit.conftest import logged

PAGE, CSV, ADMIN = "/settings/audit/", "/settings/audit/log.csv", "/admin/audit/entry/"


@pytest.fixture
def reader(client, owner):
    client.force_login(owner)
    Entry.objects.all().delete()
    return client


def add(subject, day=1, action=Action.KEY, **fields):
    at = datetime(2026, 5, day, 23, 59, 59, 5, UTC)
    return Entry.objects.create(subject=subject, at=at, action=action, **fields)


def subjects(response):
    return [entry.subject for entry in response.context["entries"]]


@async_to_sync
async def chunks(response):
    return [chunk async for chunk in response]


def table(parts):
    return list(csv.DictReader(io.StringIO(b"".join(parts).decode("utf-8-sig"))))


@pytest.mark.parametrize("address", [PAGE, CSV, ADMIN])
def test_staff_cannot_read_it(client, member, address):
    member.is_staff = True
    member.save()
    client.force_login(member)
    assert client.get(address).status_code == 403
    assert PAGE not in client.get("/settings/").text


def test_a_superuser_cannot_change_it(reader):
    entry = add("key openai")
    assert "key openai" in reader.get(ADMIN).text
    for page in ("add/", f"{entry.pk}/change/", f"{entry.pk}/delete/"):
        assert reader.post(ADMIN + page, {"post": "yes"}).status_code == 403


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, ["c", "b", "a"]),
        ({"action": "token"}, ["b"]),
        ({"person": "ada"}, ["a"]),
        ({"q": "100%"}, ["c"]),
        ({"since": "2026-05-02", "until": "2026-05-02"}, ["b"]),
        ({"since": "0001-01-01", "until": "9999-12-31"}, ["c", "b", "a"]),
    ],
)
def test_filters_hold_for_the_page_and_the_file(reader, query, expected):
    add("a", 1, actor="ada", detail="1000")
    add("b", 2, Action.TOKEN, actor="adam")
    add("c", 3, detail="All 100%")
    assert subjects(reader.get(PAGE, query)) == expected
    rows = table(chunks(reader.get(CSV, query)))
    assert [row["subject"] for row in rows if row["action"] != "export"] == expected


@pytest.mark.parametrize("address", [PAGE, CSV])
@pytest.mark.parametrize("query", [{"since": "May"}, {"action": "other"}, {"q": "\0"}])
def test_a_wrong_filter_is_explained(reader, address, query):
    response = reader.get(address, query)
    assert (response.status_code, "errorlist" in response.text) == (400, True)


def test_paging_skips_and_repeats_nothing_as_the_log_grows(reader, monkeypatch):
    monkeypatch.setattr(views, "PAGE_SIZE", 2)
    for name in "abc":
        add(name)
    first = reader.get(PAGE)
    add("d")
    second = reader.get(PAGE, {"before": first.context["older_than"]})
    assert (subjects(first), subjects(second)) == (["c", "b"], ["a"])
    assert second.context["older_than"] is None
    assert reader.get(PAGE, {"before": "9" * 30}).status_code == 404


def test_the_file_is_streamed_whole_and_is_itself_recorded(reader, monkeypatch):
    monkeypatch.setattr(views, "ROWS_A_CHUNK", 2)
    for name in "abc":
        add(name)
    parts = chunks(reader.get(CSV))
    assert [row["subject"] for row in table(parts)] == ["the audit log", "c", "b", "a"]
    assert len(parts) > 2
    assert logged(Action.EXPORT, "actor") == ["owner"]


def test_text_stays_text(reader):
    add("<b>x</b>", actor="@ada", detail="=1+1;+cmd")
    assert "<b>x" not in reader.get(PAGE).text
    row = table(chunks(reader.get(CSV)))[-1]
    assert (row["user"], row["detail"]) == ("'@ada", "'=1+1;'+cmd")
