"""What gets into the audit log, from each way in."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, Permission
from django.db import IntegrityError, transaction
from django.db.models import F
from django.test import Client
from django.urls import reverse

from audit import log
from audit.log import Action, record
from audit.models import Entry
from billing.models import Allowance, PrivacyRule
from councilors import services as library
from councilsite.accounts.links import reset_path
from councilsite.accounts.tokens import create_token
from councilsite.mcp.outcome import outcome
from decisions import comments
from decisions.briefs import links
from decisions.models import BriefLink
from discussions import services
from settings_app.keys.keyring import save_key
from settings_app.models import ApiKey
from tests.audit.conftest import TITLE, TOPIC, logged
from tests.councilors.helpers import FIELDS, run
from tests.councilsite.api.conftest import Caller
from tests.decisions.briefs.samples import advised, link
from tests.discussions.exports.samples import following

SIGN_IN = "/accounts/sign-in/"
ADMIN = "/admin/discussions/discussion/"
KEY = "a-made-up-key-0123456789-0123456789"


def everything():
    return str(list(Entry.objects.values()))


def test_a_sign_in_says_who_how_and_from_where(client, member):
    client.post(SIGN_IN, {"username": "member", "password": "member-password"})
    assert logged(Action.SIGN_IN, "actor", "detail", "via", "address") == [
        ("member", "With a password", "portal", "127.0.0.1")
    ]


def test_a_failed_sign_in_names_only_an_account_that_exists(client, member):
    for name in ("member", "member-password"):
        client.post(SIGN_IN, {"username": name, "password": "wrong"})
    assert logged(Action.FAILED_SIGN_IN, "actor", "subject") == [
        ("", "user member"),
        ("", "an unknown username"),
    ]


def test_a_flood_of_failures_is_cut_short_and_hides_no_other(db, monkeypatch):
    monkeypatch.setattr(log, "MOST_FAILURES_EACH", 3)
    monkeypatch.setattr(log, "MOST_FAILURES", 5)
    for name in "aaaaabcdefg":
        log.record_failure(name)
    assert "".join(logged(Action.FAILED_SIGN_IN, "subject")) == "aaabc"
    assert logged(Action.FAILED_SIGN_IN, "detail") == [
        "",
        "",
        log.LAST_FAILURE,
        "",
        log.LAST_FAILURE,
    ]
    Entry.objects.update(at=F("at") - timedelta(hours=1))
    log.record_failure("a")
    assert Entry.objects.count() == 6


def test_changes_to_an_account_are_listed_and_a_sign_in_is_not_one(client, owner, member):
    client.force_login(member)
    member.save()
    reset_path(owner, member)
    member.is_staff = True
    member.set_password("another-password")
    member.save()
    changes = Entry.objects.filter(action=Action.ACCOUNT, subject="user member").order_by("pk")
    assert [each.detail for each in changes] == [
        "Created as a member",
        "Reset link made",
        "Made staff. Password changed",
    ]


def test_keys_and_tokens_are_listed_without_their_secrets(member):
    save_key(None, "anthropic", KEY)
    save_key(member, "openai", KEY)
    ApiKey.objects.filter(user=None).delete()
    token = create_token(member, "CI")
    member.is_active = False
    member.save()
    assert logged(Action.KEY, "subject", "detail") == [
        ("key anthropic", "Saved for the site"),
        ("key openai", "Saved for member"),
        ("key anthropic", "Removed for the site"),
    ]
    assert logged(Action.TOKEN, "detail") == [
        "Created for member: “CI”",
        "Revoked for member: “CI”",
    ]
    assert KEY[-8:] not in everything()
    assert token[-8:] not in everything()


def test_a_secret_in_a_name_is_hidden(db):
    record(None, Action.SETTINGS, "a\0\nb", f"https://ada:hunter2@example.com {'x' * 600}")
    entry = Entry.objects.get()
    assert (entry.subject, "hunter2" in entry.detail, len(entry.detail)) == ("a b", False, 500)


def test_each_front_end_records_an_export(client, discussion, member, tmp_path):
    client.force_login(member)
    client.get(f"/d/{discussion.pk}/download.md")
    client.get(f"/d/{discussion.pk}/brief.docx")
    client.get("/settings/usage/?csv=1")
    Caller(member).get(f"discussions/{discussion.pk}/brief")
    run("history", discussion.pk, "--user", "member", "--output", tmp_path)
    outcome(member, discussion.pk, transcript_page=1)
    assert logged(Action.EXPORT, "actor", "detail") == [
        ("member", "As md"),
        ("member", "Its brief, as docx"),
        ("member", "CSV"),
        ("member", "Its brief, as json"),
        ("member", "As md and json, to files"),
        ("member", "Transcript"),
    ]
    assert TITLE not in everything()
    assert TOPIC not in everything()


def test_polling_is_one_export_an_hour_and_a_refusal_is_none(discussion, member, stranger):
    api = Caller(member)
    Caller(stranger).get(f"discussions/{discussion.pk}")
    for _ in range(3):
        api.get(f"discussions/{discussion.pk}")
    assert logged(Action.EXPORT, "actor", "via") == [("member", "api")]
    Entry.objects.update(at=F("at") - timedelta(hours=1))
    api.get(f"discussions/{discussion.pk}")
    assert len(logged(Action.EXPORT, "pk")) == 2


def test_an_outside_link_is_followed_from_making_to_ending(member):
    address = link(discussion := advised(member), note="For Quentin")
    for _ in range(2):
        Client().get(address)
    links.revoke(discussion, pk := BriefLink.objects.get().pk)
    assert [each.split(",")[0] for each in logged(Action.SHARING, "detail")] == [
        f"Outside link {pk} made",
        f"Outside link {pk} ended",
    ]
    assert logged(Action.EXPORT, "actor", "detail") == [("", f"Its brief, by outside link {pk}")]
    assert address.partition("token=")[2] not in everything()
    assert "Quentin" not in everything()


def test_a_superusers_reading_is_written_once_and_outlives_the_discussion(
    client, discussion, owner
):
    later = following(discussion)
    client.force_login(owner)
    for page in ("change/", "change/", "export.md"):
        assert client.get(f"{ADMIN}{later.pk}/{page}").status_code == 200
    earlier_id, later_id = f"discussion {discussion.pk}", f"discussion {later.pk}"
    services.delete(later)
    assert sorted(logged(Action.READING, "actor", "subject", "detail")) == sorted(
        [
            ("owner", later_id, "Read it"),
            ("owner", earlier_id, "Read it"),
            ("owner", earlier_id, "Downloaded it"),
        ]
    )
    assert logged(Action.EXPORT, "actor", "subject", "via") == [("owner", later_id, "admin")]


def test_a_deletion_names_the_tokens_holder_and_not_the_cookies(discussion, member, owner):
    api = Caller(member)
    api.client.force_login(owner)
    api.delete(f"discussions/{discussion.pk}")
    assert logged(Action.DELETION, "actor", "subject", "via") == [
        ("member", f"discussion {discussion.pk}", "api")
    ]


def test_the_log_outlives_an_account_and_lists_what_went_with_it(client, discussion, member, owner):
    record(member, Action.EXPORT, "something")
    client.force_login(owner)
    client.post(f"/admin/auth/user/{member.pk}/delete/", {"post": "yes"})
    assert logged(Action.EXPORT, "actor", "actor_id") == [("member", member.pk)]
    assert sorted(logged(Action.DELETION, "actor", "subject", "detail")) == [
        ("owner", f"discussion {discussion.pk}", "Owned by member"),
        ("owner", "user member", ""),
    ]


def test_deleting_a_comment_or_a_councilor_is_listed(discussion, member):
    comment = comments.post(discussion, member, "Quentin must go.").comment
    comments.delete(discussion, member, comment.pk)
    library.remove(library.create(member, FIELDS), member)
    assert logged(Action.DELETION, "actor", "subject") == [
        ("member", f"discussion {discussion.pk}"),
        ("member", "councilor coach"),
    ]


def test_a_deletion_that_is_undone_leaves_no_entry(discussion):
    with transaction.atomic():
        services.delete(discussion)
        transaction.set_rollback(True)
    assert logged(Action.DELETION, "pk") == []


def test_an_entry_cannot_be_saved_again(owner):
    with pytest.raises(IntegrityError):
        Entry.objects.first().save()


def test_limits_are_listed_as_they_are_set_and_removed(client, owner, member):
    client.force_login(owner)
    page = f"{reverse('billing:usage')}?person={member.pk}"
    same = {"discussion_cap": "", "max_running": 2, "unknown_price": 10}
    for budget in (7, 900):
        client.post(page, {"monthly_budget": budget, **same})
    client.post(page, {"remove": ""})
    rest = "cap on a discussion unlimited, discussions at once 2, storage 500"
    assert logged(Action.SETTINGS, "actor", "subject", "detail") == [
        ("owner", "limits of member", detail)
        for detail in (
            f"Set: monthly budget 7, {rest}, rate for unknown prices 10",
            f"Set: monthly budget 900, {rest}, rate for unknown prices 10",
            "Removed",
        )
    ]


def test_what_a_deleted_group_lifts_is_listed(db):
    group = Group.objects.create(name="Legal")
    Allowance.objects.create(group=group)
    PrivacyRule.objects.create(group=group, local_only=True)
    group.delete()
    assert sorted(logged(Action.SETTINGS, "subject", "detail")[1:]) == [
        ("limits of group Legal", "Removed"),
        (
            "privacy rule of the group Legal",
            "Lifted with the group. It was: Local only is required.",
        ),
    ]


def test_a_permission_is_listed_when_granted_and_withdrawn(member):
    member.user_permissions.set(Permission.objects.filter(codename="change_user"))
    member.user_permissions.set([])
    assert logged(Action.ACCOUNT, "detail")[-2:] == [
        "Granted “Can change user”",
        "Withdrew “Can change user”",
    ]
