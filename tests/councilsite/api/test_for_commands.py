"""The operations that a remote command needs."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from councillib.documents.bundles import pack
from councillib.documents.files import gather, read_paths
from councilsite.api.sse import DetailedWriter
from discussions.live.waits import Wait
from discussions.models import Discussion, Turn
from tests.councilsite.api.conftest import refusal
from tests.discussions.driving import TOPIC
from tests.discussions.exports import samples


def bundled(data):
    return {"topic": TOPIC, "bundle": SimpleUploadedFile("sources.tar", data)}


def test_a_bundle_is_read_as_the_paths_themselves_are(api):
    Path("src/deep").mkdir(parents=True)
    Path("src/deep/naïve.py").write_text("x = 1\n" * 30_000)
    Path("src/empty.py").touch()
    Path("src/.env").write_text("KEY=1")
    Path("plan.md").write_text("Ship.")
    paths = [Path("src"), Path("plan.md")]
    uploads, notices = gather(paths)
    assert api.form("discussions", bundled(pack(uploads)) | {"notices": notices}).status_code == 201
    discussion, here = Discussion.objects.get(), read_paths(paths)
    assert [row.source for row in discussion.attachments.order_by("pk")] == here.sources
    assert set(here.notices) <= set(discussion.notices)


@pytest.mark.parametrize("data", [b"no tar", pack([("a.txt", b"words " * 1_000)])[:2_000]])
def test_a_broken_bundle_is_refused(api, data):
    assert refusal(api.form("discussions", bundled(data))) == (422, "invalid")


def test_a_preview_takes_a_forms_list_as_json_and_stores_nothing(api, loopback):
    options = ["Yes, now", "No"]
    fields = {"topic": TOPIC, "mode": "decide", "options": json.dumps(options)}
    assert api.form("discussions/previews", fields).json()["options"] == options
    assert (Discussion.objects.exists(), loopback.calls) == (False, [])


def test_a_reader_may_not_overview_preview_or_draw(api, other):
    path = f"discussions/{samples.stored(api.user, site_access=1).pk}"
    assert api.get(f"{path}/overview").status_code == 200
    assert refusal(other.get(f"{path}/overview")) == (403, "forbidden")
    assert refusal(other.post(f"{path}/previews", {"topic": TOPIC})) == (403, "forbidden")
    assert refusal(other.post(f"{path}/infographics")) == (403, "forbidden")
    assert other.get("discussions", whose="mine").json()["count"] == 0


def test_a_repeated_drawing_is_ordered_once(api):
    discussion = samples.stored(api.user)
    samples.say(discussion, 1, "Ship.", "conclusion")
    path = f"discussions/{discussion.pk}/infographics"
    assert [api.post(path, {"known": 0}).status_code for _ in range(2)] == [202, 202]
    assert discussion.infographics.count() == 1


def turns_that_end_out_of_order():
    now = timezone.now()
    return [
        Turn(pk=pk, status="complete", started_at=now, finished_at=now - timedelta(seconds=pk))
        for pk in (1, 2, 3)
    ]


def told(stream):
    return [
        json.loads(line[6:])["turn"] for line in stream.splitlines() if '"content": "", "e' in line
    ]


def test_an_id_leaves_out_just_the_turns_that_had_ended():
    turns = turns_that_end_out_of_order()
    stream = DetailedWriter("", {}).turns(turns[1:])
    last_id = stream.rpartition("id: ")[2].partition("\n")[0]
    assert told(DetailedWriter(last_id, {}).turns(turns)) == [1]
    turns[2].status = "stopped"
    assert told(DetailedWriter(last_id, {}).turns(turns)) == [1, 2, 3]


def test_details_tell_of_tools_and_waits_once_and_hold_nothing_private():
    turn = Turn(pk=1, status="running", data={"search_suggestions": "private"})
    writer = DetailedWriter("nonsense", {1: Wait(1, "waiting for Google", 20)})
    stream = writer.turns([turn])
    turn.tool_calls.append({"name": "read", "summary": "Read it", "arguments": "private"})
    stream += writer.turns([turn]) + writer.turns([turn])
    turn.status = "complete"
    stream += writer.turns([turn])
    assert (stream.count("event: waiting"), stream.count("event: tool_used")) == (1, 1)
    assert "private" not in stream
