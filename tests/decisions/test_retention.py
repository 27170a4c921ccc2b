from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import dateformat, timezone

from audit.models import Action, Entry
from councilsite.environment import mail_sender, mail_server
from decisions import comments, records, retention
from decisions.models import Expiry, Notification
from discussions import services
from discussions.exports.files import render
from discussions.imports.importer import import_paths
from discussions.models import Content, Discussion
from discussions.search import fulltext
from tests.councilsite.api.conftest import Caller
from tests.decisions.briefs.samples import advised
from tests.decisions.notifications.conftest import SITE, deliver, titles
from tests.decisions.notifications.receivers import smtp_server
from tests.discussions.exports.samples import following, stored

PAGE = "/settings/retention/"


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some days, and then sweeps, as a server that was off would."""
    now = [timezone.now().replace(hour=12) + timedelta(days=1)]

    def tick(days=1e-9):
        now[0] += timedelta(days=days)
        return now[0]

    def wait(days=0):
        tick(days)
        retention.sweep()

    monkeypatch.setattr(timezone, "now", tick)
    # SQLite cannot rewrite its file inside a test's transaction.
    monkeypatch.setattr("councillib.scrub.database_file", lambda: None)
    return wait


@pytest.fixture
def old(member, wait):
    """It is long overdue on a site that keeps discussions for 100 days."""
    retention.set_days(100)
    return aged(stored(member, title="Layoffs"), 400)


def aged(discussion, days):
    then = timezone.now() - timedelta(days=days)
    fields = {"created_at": then, "queued_at": then, "completed_at": then, "changed_at": None}
    Discussion.objects.filter(pk=discussion.pk).update(**fields)
    return discussion


def exists(discussion):
    return Discussion.objects.filter(pk=discussion.pk).exists()


def day_in(days):
    return (timezone.now() + timedelta(days=days)).date()


def test_nothing_goes_unless_staff_say_so(member, wait):
    discussion = aged(stored(member), 4_000)
    wait()
    wait(100)
    assert (exists(discussion), titles(member)) == (True, [])


def test_the_notice_counts_from_the_telling_however_overdue_it_is(old, member, wait):
    wait(300)
    (told,) = titles(member)
    assert dateformat.format(day_in(14), "j F Y") in told
    wait(13.9)
    assert (exists(old), len(titles(member))) == (True, 1)
    wait(0.2)
    assert not exists(old)


def test_a_deletion_leaves_no_source_or_search_row_and_is_audited(old, wait):
    def is_indexed():
        # By its id: emptying PostgreSQL between tests fires no trigger, and leaves their rows.
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM discussions_search WHERE discussion_id = %s", [old.pk])
            return bool(cursor.fetchone())

    fulltext.catch_up()
    assert is_indexed()
    wait()
    wait(14)
    assert not is_indexed()
    assert Content.objects.count() == 0
    entry = Entry.objects.get(action=Action.DELETION)
    assert (entry.subject, entry.via) == (f"discussion {old.pk}", "retention")


def test_one_notice_covers_a_week_and_each_goes_on_its_own_day(old, member, wait):
    soon, later = aged(stored(member), 82), aged(stored(member), 70)
    wait()
    wait(5)
    assert len(titles(member)) == 1
    wait(9)
    assert (exists(old), exists(soon)) == (False, True)
    wait(5)
    assert (exists(soon), exists(later)) == (False, True)


SAVIOURS = {
    "a comment": lambda each: comments.post(each, each.owner, "Wait."),
    "a new title": lambda each: services.rename(each, "Kept"),
    "a decision": lambda each: records.record(each, each.owner, option="Go"),
    "a follow-up": lambda each: aged(following(each), 0),
    "a run": lambda each: Discussion.objects.update(status="running"),
}


@pytest.mark.parametrize("save", SAVIOURS.values(), ids=SAVIOURS)
def test_it_is_saved_at_the_last_moment_by(old, wait, monkeypatch, save):
    wait()
    delete = retention._delete
    monkeypatch.setattr(retention, "_delete", lambda thread: (save(old), delete(thread)))
    wait(14)
    assert exists(old)


def test_after_activity_the_owner_is_told_afresh_even_if_the_server_was_off(old, member, wait):
    wait()
    services.rename(old, "Kept")
    wait(500)
    assert (exists(old), len(titles(member))) == (True, 2)


@pytest.mark.parametrize("is_decided", [True, False])
def test_an_imported_decision_is_kept_too(member, owner, wait, tmp_path, is_decided):
    original = advised(member)
    if is_decided:
        records.record(original, member, option="Sell")
    (export := tmp_path / "export.json").write_text(render(original, member, "json"))
    [imported] = import_paths([export], owner)
    retention.set_days(30)
    wait(40)
    wait(20)
    assert Discussion.objects.filter(pk=imported.id).exists() == is_decided


def test_a_decision_keeps_its_thread_for_good(old, member, wait):
    records.record(later := following(old), member, option="Go")
    aged(later, 300)
    wait()
    wait(1_000)
    assert (Discussion.objects.count(), titles(member), retention.fate_of(old)) == (2, [], None)


def test_a_thread_goes_once_each_of_its_owners_has_had_the_notice(old, stranger, wait):
    theirs = aged(following(old), 300)
    Discussion.objects.filter(pk=theirs.pk).update(owner=stranger)
    wait()
    Expiry.objects.filter(pk=theirs.pk).delete()
    wait(14)
    assert (exists(old), retention.fate_of(old).goes_at.date()) == (True, day_in(14))
    wait(14)
    assert not Discussion.objects.exists()


def test_a_shorter_setting_keeps_the_date_that_was_given(old, member, wait):
    told, young = aged(stored(member), 80), aged(stored(member), 50)
    wait()
    retention.set_days(30)
    wait(15)
    assert (exists(told), exists(young)) == (True, True)
    wait(14)
    assert (exists(told), exists(young)) == (False, False)


@pytest.mark.parametrize("days", [None, 1_000])
def test_a_longer_setting_withdraws_the_notice(old, wait, days):
    wait()
    retention.set_days(days)
    wait(20)
    retention.set_days(100)
    wait()
    assert exists(old)


def test_a_deactivated_owners_discussions_go_too(old, member, wait):
    member.is_active = False
    member.save()
    wait()
    assert titles(member) == []
    wait(14)
    assert not exists(old)


def test_the_notice_comes_by_mail_and_the_api_with_no_title(old, member, wait, settings):
    member.email = "member@example.com"
    member.save()
    with smtp_server(auth_require_tls=False) as post:
        settings.COUNCIL_URL, settings.COUNCIL_MAIL_FROM = SITE, mail_sender("", SITE)
        settings.COUNCIL_SMTP = mail_server(f"smtp://127.0.0.1:{post.port}", SITE)
        wait()
        deliver()
    (mail,) = post.mails
    assert SITE + PAGE in mail.get_content()
    assert "Layoffs" not in mail.as_string()
    (item,) = Caller(member).get("notifications").json()["items"]
    assert (item["kind"], item["discussion"]) == ("expiry", None)


def test_saving_says_how_many_would_go(client, owner, member):
    aged(stored(member), 40)
    aged(stored(member), 20)
    records.record(decided := stored(member), member, option="Go")
    aged(decided, 40)
    client.force_login(owner)
    assert "1 discussion would go" in client.post(PAGE, {"days": 30}, follow=True).text
    assert Entry.objects.get(subject="retention").actor == "owner"
    assert "greater than or equal to 30" in client.post(PAGE, {"days": 1}).text
    assert retention.days_kept() == 30
    client.post(PAGE, {"days": ""})
    assert retention.days_kept() is None


def test_a_member_sees_only_their_own_and_sets_nothing(client, old, member, stranger, wait):
    aged(stored(stranger, title="Theirs"), 400)
    wait()
    client.force_login(member)
    page = client.get(PAGE).text
    assert ("Layoffs" in page, "Theirs" in page, "Save retention" in page) == (True, False, False)
    assert client.post(PAGE, {"days": ""}).status_code == 403


def test_a_discussions_page_says_when_it_will_go(client, old, member, wait):
    def says(days):
        client.force_login(member)
        return f'deleted on <time datetime="{day_in(days)}' in client.get(f"/d/{old.pk}/").text

    wait()
    wait(4)
    assert says(10)
    services.rename(old, "Kept")
    assert says(101)


@pytest.mark.django_db(transaction=True)
def test_two_servers_tell_once_and_delete_once(old, member):
    def sweep(_):
        try:
            retention.sweep()
        finally:
            connection.close()

    for _ in range(5):
        aged(stored(member), 400)
    with ThreadPoolExecutor(2) as servers:
        list(servers.map(sweep, range(2)))
        Expiry.objects.update(goes_at=timezone.now())
        list(servers.map(sweep, range(2)))
    assert Notification.objects.count() == 1
    assert Entry.objects.filter(action=Action.DELETION).count() == 6
