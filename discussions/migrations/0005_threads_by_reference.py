"""Stores each source and prompt once, and drops what follow-ups copied from their threads."""

import hashlib
from collections import defaultdict
from typing import Any

from django.db import migrations


def store_once(apps: Any, editor: Any) -> None:
    content = apps.get_model("discussions", "Content")
    stored = set()

    def digest_of(text: str, media_type: str = "", image: bytes = b"") -> str:
        parts = (text.encode(), image, b"")
        digest = hashlib.sha256(b"".join(hashlib.sha256(p).digest() for p in parts)).hexdigest()
        if digest not in stored:
            stored.add(digest)
            size = sum(map(len, parts))
            content.objects.create(
                pk=digest, size=size, media_type=media_type, text=text, image=image
            )
        return digest

    # One row at a time, since any of them may be very large.
    attachments = apps.get_model("discussions", "Attachment").objects
    for pk in list(attachments.values_list("pk", flat=True)):
        row = attachments.filter(pk=pk)
        text, media_type, image = row.values_list("text", "media_type", "image").get()
        row.update(content=digest_of(text, media_type, bytes(image)), text="", image=b"")

    seats = apps.get_model("discussions", "Seat").objects
    prompted = seats.exclude(prompt="", discussion__request_key__startswith="import:")
    by_digest = defaultdict(list)
    for pk, prompt in prompted.values_list("pk", "prompt").iterator(chunk_size=20):
        by_digest[digest_of(prompt)].append(pk)
    for digest, ids in by_digest.items():
        for start in range(0, len(ids), 500):
            seats.filter(pk__in=ids[start : start + 500]).update(character=digest, prompt="")


def refer_to_ancestors(apps: Any, editor: Any) -> None:
    discussions = apps.get_model("discussions", "Discussion").objects
    attachments = apps.get_model("discussions", "Attachment").objects
    follow_ups = discussions.exclude(earlier={}).order_by("-created_at")
    # The latest first, so that each is compared with a parent that still has all its copies.
    for pk in list(follow_ups.values_list("pk", flat=True)):
        discussion = discussions.get(pk=pk)
        parent = discussion.parent_id or _nearest_survivor(discussions, discussion)
        discussions.filter(pk=pk).update(parent=parent)
        inherited = dict(
            attachments.filter(discussion=parent).order_by("pk").values_list("name", "content")
        )
        own = attachments.filter(discussion=pk).values_list("pk", "name", "content")
        copies = [row for row, name, digest in own if inherited.get(name) == digest]
        for start in range(0, len(copies), 500):
            attachments.filter(pk__in=copies[start : start + 500]).delete()


def _nearest_survivor(discussions: Any, orphan: Any) -> str | None:
    """Finds the latest discussion that it remembers, now that its parent has been deleted."""
    before = discussions.filter(thread=orphan.thread, created_at__lt=orphan.created_at)
    by_topic = dict(before.order_by("created_at").values_list("topic", "pk"))
    asked = [exchange["question"] for exchange in orphan.earlier.get("exchanges", [])[:-1]]
    return next((by_topic[topic] for topic in reversed(asked) if topic in by_topic), None)


def gather_options(apps: Any, editor: Any) -> None:
    model = apps.get_model("discussions", "Discussion")
    seats = defaultdict(list)
    rows = apps.get_model("discussions", "Seat").objects.order_by()
    for pk, *seat in rows.values_list("discussion", "role", "backend", "model", "stands_in_for"):
        seats[pk].append(seat)
    fields = ("mode", "rounds", "web_search", "always_debate", "cost_cap", "request_key")
    for row in list(model.objects.order_by().values("pk", *fields)):
        options = {name: row[name] for name in ("mode", "web_search", "always_debate") if row[name]}
        if not row["request_key"].startswith("import:"):
            options |= _how_it_was_seated(seats[row["pk"]])
        if row["mode"] in ("freeform", "debate"):
            options["rounds"] = max(1, min(row["rounds"], 20))
        if row["cost_cap"] is not None:
            options["cost_cap"] = float(row["cost_cap"])
        model.objects.filter(pk=row["pk"]).update(stored_options=options)
    # A member's discussion that a command resumed looks the same as one that a command began.
    by_command = model.objects.filter(on_server=False)
    by_command.filter(owner=None).update(trusted=True)
    by_command.filter(owner__is_superuser=True).update(trusted=True)
    # These were made from the request in another shape.
    model.objects.exclude(request_digest="").update(request_digest="")


def _how_it_was_seated(seats: list[list[str]]) -> dict[str, Any]:
    """No forced backend was recorded, so a thread that was all on one model stays there."""
    options: dict[str, Any] = {"summary": any(role == "secretary" for role, *_ in seats)}
    voices = {tuple(voice) for _, *voice in seats}
    if len(voices) == 1:
        [(backend, model, stands_in_for)] = voices
        if backend and not stands_in_for:
            options |= {"backend": backend, "model": model}
    return options


class Migration(migrations.Migration):
    dependencies = [("discussions", "0004_content_and_options")]
    operations = [
        migrations.RunPython(store_once),
        migrations.RunPython(refer_to_ancestors),
        migrations.RunPython(gather_options),
    ]
