"""A discussion as one HTML file that loads nothing and runs nothing."""

import hashlib
import io
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from PIL import Image, ImageOps

from councilors.appearance import hue_of, initials_of
from councilors.storage import avatars
from discussions import threads
from discussions.exports.excerpts import Excerpts
from discussions.formats.values import Kind, TurnStatus
from discussions.models import Discussion
from discussions.transcript import decision, outline, phrases, recommendation, shape
from discussions.transcript.markup import render_markdown, render_typed
from discussions.transcript.position_map import position_map_svg

STYLESHEETS = ("council.css", "discussions/transcript.css", "discussions/report.css")
AVATAR_PIXELS = (108, 108)


def as_html(discussion: Discussion, reader: User | None, document: shape.Document) -> str:
    # As rules, so that each picture is in the file once and not once for every turn.
    portraits = [
        f'.portrait-{seat} {{ background: url("{image}") center / cover; color: transparent; }}'
        for seat, image in _portraits(discussion)
    ]
    context = report_context(discussion, reader, document) | {
        **inline_css(STYLESHEETS, portraits),
        "pictures": [
            f"data:{details['mediaType']};base64,{image}"
            for details, image in zip(
                outline.drawn(document), document["infographics"], strict=True
            )
        ],
    }
    return render_to_string("exports/page.html", context)


def inline_css(stylesheets: Iterable[str], rules: Iterable[str] = ()) -> dict[str, str]:
    """Returns the styles of exports/page.html, with the hash that its policy allows them by."""
    sheets = [Path(str(finders.find(name))).read_text("utf-8") for name in stylesheets]
    css = "\n".join([*sheets, *rules])
    digest = b64encode(hashlib.sha256(css.encode()).digest()).decode()
    return {"css": SafeString(css), "css_hash": digest}


def report_context(
    discussion: Discussion, reader: User | None, document: shape.Document
) -> dict[str, Any]:
    """Returns the context of exports/report.html, all but the addresses of its `pictures`."""
    excerpts = Excerpts(threads.attachments(discussion, reader), document)
    hues = {councilor["seat"]: hue_of(councilor["id"]) for councilor in document["councilors"]}

    def look(seat: int | None, name: str) -> dict[str, Any]:
        return {"hue": f"hue-{hues[seat]}" if seat in hues else "", "initials": initials_of(name)}

    def words(turn: shape.Turn) -> SafeString:
        if Kind(turn["kind"]).is_typed:
            return render_typed(turn["content"])
        return render_markdown(turn["content"], turn["citations"], excerpts.link_for)

    def shown(turn: shape.Turn) -> dict[str, Any]:
        return {
            **turn,
            **look(turn["seat"], turn["councilorName"]),
            "speaker": outline.speaker(turn),
            "call": phrases.call_phrase(turn),
            "problem": turn.get("error") if turn["status"] != TurnStatus.COMPLETE else "",
            "html": words(turn),
        }

    conclusion, positions = outline.conclusion(document["proceedings"]), document["positionMap"]
    earlier = document["follows"]
    sections = outline.sections(outline.all_turns(document), discussion.format)
    return {
        "document": document,
        "heading": phrases.heading(document),
        "byline": phrases.byline(document),
        "question": render_typed(document["topic"]),
        "earlier": earlier
        and (render_typed(earlier["topic"]), render_markdown(earlier["summary"] or "")),
        "conclusion_name": discussion.format.conclusion_name,
        "caveats": list(phrases.caveats(document)),
        "decided": decision.decided_in(document),
        "conclusion": conclusion and shown(conclusion),
        "card": recommendation.card_in(document),
        "svg": positions and position_map_svg(positions, hues),
        "councilors": [
            {**each, **look(each["seat"], each["name"]), "voice": phrases.voice(each)}
            for each in document["councilors"]
        ],
        "sections": [(s.heading, list(map(shown, s.turns))) for s in sections],
        "sources": [(each["name"], phrases.source_phrase(each)) for each in document["sources"]],
        "excerpts": list(excerpts.by_place.values()),
        "total": phrases.total_phrase(document),
    }


def _portraits(discussion: Discussion) -> Iterator[tuple[int, str]]:
    for seat in discussion.seats.exclude(avatar=""):
        # Initials stand in for a picture that is gone or damaged.
        with suppress(OSError):
            yield seat.number, _small_copy(avatars.path_of(seat.avatar))


def _small_copy(path: Path) -> str:
    if path.suffix == ".svg":
        return f"data:image/svg+xml;base64,{b64encode(path.read_bytes()).decode()}"
    small = io.BytesIO()
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        ImageOps.fit(upright, AVATAR_PIXELS).save(small, "PNG")
    return f"data:image/png;base64,{b64encode(small.getvalue()).decode()}"
