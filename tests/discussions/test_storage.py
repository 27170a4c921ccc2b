from pathlib import Path

import pytest
from django.db import connection

from billing.models import Allowance
from councillib import scrub
from councillib.errors import CouncilError
from discussions import services, storage
from discussions.models import Attachment, Content, Discussion
from discussions.search import fulltext
from tests.discussions.driving import discuss, propose

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="about SQLite's files")
ALONE = {"councilors": ["critic"], "rounds": 1}


@pytest.fixture(autouse=True)
def provider(transactional_db, loopback):
    loopback.use("anthropic")


def upload(word, kilobytes=300):
    return [
        (f"{word}.txt", f"{word} in a line.\n".encode() * (kilobytes * 1000 // (len(word) + 12)))
    ]


def database_files():
    name = Path(connection.settings_dict["NAME"])
    return b"".join(path.read_bytes() for path in name.parent.glob(f"{name.name}*"))


def test_a_thread_stores_its_sources_and_prompts_once(member):
    latest = discuss(member, uploads=upload("plan"), **ALONE)
    before = storage.stored_bytes(member)
    for _ in range(3):
        latest = discuss(member, "And then?", parent=latest)
    discuss(member, uploads=upload("plan"), **ALONE)
    assert storage.stored_bytes(member) == before
    assert (Attachment.objects.count(), Content.objects.count()) == (2, 3)


def test_a_member_has_an_allowance_that_deleting_gives_back(member):
    Allowance.objects.create(user=member, storage_megabytes=1)
    first = discuss(member, uploads=upload("plan", 700), **ALONE)
    with pytest.raises(CouncilError, match="you may keep 1 MB"):
        propose(member, uploads=upload("other", 700), **ALONE)
    assert (Discussion.objects.count(), Content.objects.count()) == (1, 3)
    services.delete(first)
    assert Content.objects.count() == 0
    assert propose(member, uploads=upload("other", 700), **ALONE).attachments.count() == 1


def test_what_another_discussion_uses_is_kept(member, stranger):
    first, second = (discuss(each, uploads=upload("plan"), **ALONE) for each in (member, stranger))
    services.delete(first)
    assert second.attachments.get().source.text.startswith("plan in a line.")


@on_sqlite
@pytest.mark.parametrize("by_account", [False, True])
def test_deleted_words_are_gone_from_the_files_and_their_space_is_given_back(
    loopback, member, owner, by_account
):
    loopback.script = lambda call: "Say wombatish." if "quokka" in call.prompt else None
    secret = discuss(member, "Is the quokkaesque plan sound?", uploads=upload("numbatry"), **ALONE)
    discuss(owner, **ALONE)
    fulltext.catch_up()
    before = database_files()
    assert all(word in before for word in (b"okkaesque", b"ombatish", b"umbatry"))
    member.delete() if by_account else services.delete(secret)
    after = database_files()
    assert [word for word in (b"okkaesque", b"ombatish", b"umbatry") if word in after] == []
    assert len(after) < len(before) - 300_000
    assert fulltext.matching(Discussion.objects.all(), "microservices").count() == 1


@on_sqlite
def test_a_large_database_gives_space_back_without_being_rewritten(member, monkeypatch):
    monkeypatch.setattr(scrub, "REWRITTEN_UP_TO_BYTES", 0)
    monkeypatch.setattr(scrub, "PAGES_A_STEP", 20)
    secret = discuss(member, uploads=upload("numbatry", 900), **ALONE)
    scrub.database_file()
    before = database_files()
    services.delete(secret)
    assert len(database_files()) < len(before) - 850_000
    assert b"umbatry" not in database_files()
