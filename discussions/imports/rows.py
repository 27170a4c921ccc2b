"""The unsaved rows for one history file."""

import io
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from PIL import Image

from councillib.errors import CouncilError
from discussions.formats.plan import LAST, round_summary_key
from discussions.formats.registry import FORMATS
from discussions.formats.values import Kind, Role, TurnStatus
from discussions.imports import schema
from discussions.models import Discussion, Infographic, Seat, Status, Turn
from discussions.models.discussion import ACTIVE
from discussions.services import MAX_TITLE_CHARACTERS
from discussions.start.options import Options
from discussions.transcript.shape import PERSON_ID

SECRETARY = schema.Councilor(id=Role.SECRETARY, name="Secretary", role=Role.SECRETARY)


class Rows:
    """Makes the rows. What has no field goes into `discussion.imported`, for exports."""

    def __init__(self, file: schema.HistoryFile, known_as: str) -> None:
        self._file = file
        self._keys = file.unknown | {"importedId": file.imported_id or file.id or known_as}
        self._kept: dict[str, dict[str, Any]] = {"keys": self._keys, "seats": {}, "turns": {}}
        self.discussion = self._discussion()
        self.seats: list[Seat] = []
        for councilor in (*file.councilors, *filter(None, [file.secretary])):
            self._add_seat(councilor)
        self.turns = [*self._spoken(), *self._proceedings()]
        self.infographics = list(self._infographics())
        self._keep_the_rest()

    def _discussion(self) -> Discussion:
        file = self._file
        discussion = Discussion(
            title=file.title[:MAX_TITLE_CHARACTERS],
            topic=file.topic,
            topic_source=file.topic_source,
            mode=file.mode,
            rounds=file.rounds or max((turn.round for turn in file.turns), default=1),
            stored_options=Options(
                mode=file.mode if file.mode in FORMATS else None, local_only=file.local_only or None
            ).given,
            status=self._status(),
            stop_reason=file.stop_reason,
            notices=file.notices,
            created_at=file.started_at,
            queued_at=file.started_at,
            completed_at=file.completed_at,
            imported=self._kept,
        )
        discussion.thread = discussion.pk
        return discussion

    def _status(self) -> Status:
        if status := self._file.status:
            return Status.INTERRUPTED if status in ACTIVE else status
        failed = [bool(turn.error) for turn in self._file.turns if turn.councilor_id != PERSON_ID]
        if all(failed):
            return Status.FAILED
        return Status.PARTIAL if any(failed) else Status.COMPLETE

    def _add_seat(self, councilor: schema.Councilor) -> Seat:
        seat = Seat(
            discussion=self.discussion,
            number=len(self.seats) + 1,
            councilor_id=councilor.id,
            name=councilor.name or councilor.id,
            **councilor.model_dump(
                include={"role", "description", "backend", "model", "stands_in_for", "avatar_url"}
            ),
        )
        self.seats.append(seat)
        if councilor.unknown:
            self._kept["seats"][str(seat.number)] = councilor.unknown
        return seat

    def _seat_of(self, turn: schema.Turn) -> Seat | None:
        if turn.councilor_id == PERSON_ID:
            return None
        namesakes = [seat for seat in self.seats if seat.councilor_id == turn.councilor_id]
        if namesakes:
            return next((seat for seat in namesakes if seat.number == turn.seat), namesakes[0])
        if turn.councilor_id == SECRETARY.id and turn.kind:
            return self._add_seat(SECRETARY)
        return self._add_seat(schema.Councilor(id=turn.councilor_id, name=turn.councilor_name))

    def _spoken(self) -> Iterator[Turn]:
        """Yields turns in order. An interjection in round 0 joins the round it interrupted."""
        latest, taken = 1, Counter[int]()
        for number, entry in enumerate(self._file.turns, 1):
            latest = max(latest, entry.round)
            taken[latest] += 1
            kind = Kind.INTERJECTION if entry.councilor_id == PERSON_ID else Kind.SPEECH
            yield self._turn(entry, f"{kind}-{number}", kind, latest, taken[latest])

    def _proceedings(self) -> Iterator[Turn]:
        entries = {}
        for number, entry in enumerate([*self._file.proceedings, *self._summaries()], 1):
            kind = entry.kind or Kind.ROUND_SUMMARY
            repeated = {Kind.ROUND_SUMMARY: round_summary_key(entry.round)}
            key = f"ballot-{number}" if kind == Kind.BALLOT else repeated.get(kind, kind)
            if key not in entries:
                entries[key] = self._turn(entry, key, kind, entry.round, LAST)
        return iter(entries.values())

    def _summaries(self) -> Iterator[schema.Turn]:
        """Old files have the secretary's words, but no record of the calls."""
        file = self._file
        texts = [(Kind.ROUND_SUMMARY, *each) for each in file.round_summaries.items()]
        for kind, number, text in [*texts, (Kind.CONCLUSION, LAST, file.summary)]:
            if text:
                fields = {"kind": kind, "round": number, "timestamp": file.completed_at}
                yield schema.Turn.model_validate(
                    fields | {"councilorId": SECRETARY.id, "content": text}
                )

    def _turn(self, entry: schema.Turn, key: str, kind: Kind, number: int, position: int) -> Turn:
        seat, usage = self._seat_of(entry), entry.token_usage
        if not set(entry.data.ranking) <= set(range(1, len(self._file.councilors) + 1)):
            raise CouncilError("A ballot ranks a seat that is not among the councilors.")
        kept = entry.unknown | ({"round": entry.round} if entry.round != number else {})
        if usage.unknown:
            kept["tokenUsage"] = _tokens(usage)
        if kept:
            self._kept["turns"][key] = kept
        status = entry.status or (TurnStatus.FAILED if entry.error else TurnStatus.COMPLETE)
        moment = entry.timestamp or self._file.started_at
        return Turn(
            discussion=self.discussion,
            key=key,
            kind=kind,
            round=number,
            position=position,
            seat=seat,
            name=entry.councilor_name or (seat.name if seat else "You"),
            status=TurnStatus.STOPPED if status == TurnStatus.RUNNING else status,
            text=entry.content,
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cost=_dollars(entry.cost) if seat else 0,
            started_at=moment,
            finished_at=moment,
            data=entry.data.model_dump(exclude_unset=True),
            error=entry.error or entry.outdated,
            outdated={"text": entry.content} if entry.outdated else {},
            tool_calls=[call.model_dump(exclude_unset=True) for call in entry.tool_calls],
            **entry.model_dump(include={"backend", "model", "notes", "citations"}),
        )

    def _infographics(self) -> Iterator[Infographic]:
        file = self._file
        images = list(file.infographics)
        if file.infographic and file.infographic not in images:
            images.append(file.infographic)
        drawn = sum(each.status == TurnStatus.COMPLETE for each in file.infographic_details)
        for details in [*file.infographic_details, *[schema.Picture()] * (len(images) - drawn)]:
            row = Infographic(
                discussion=self.discussion,
                status=TurnStatus.FAILED,
                cost=_dollars(details.cost),
                created_at=file.completed_at or file.started_at,
                **details.model_dump(include={"backend", "model", "error"}),
            )
            if details.status == TurnStatus.COMPLETE and images:
                self._fill(row, images.pop(0))
            yield row

    def _fill(self, row: Infographic, encoded: str) -> None:
        try:
            data = b64decode(encoded.rpartition("base64,")[2])
            with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP", "GIF"]) as image:
                row.media_type = image.get_format_mimetype() or ""
            row.image, row.status = data, TurnStatus.COMPLETE
        except (ValueError, OSError, Image.DecompressionBombError):
            row.error = "It is not an image. Its data is in the JSON export."
            self._keys["unreadInfographics"] = [*self._unread(), encoded]

    def _unread(self) -> list[Any]:
        earlier = self._keys.get("unreadInfographics", [])
        return earlier if isinstance(earlier, list) else [earlier]

    def _keep_the_rest(self) -> None:
        file = self._file
        if file.continued_from:
            self._keys["continuedFrom"] = file.continued_from
            if file.follows:
                self._keys["follows"] = file.follows.model_dump()
        if file.sources:
            self._keys["sources"] = [source.model_dump(by_alias=True) for source in file.sources]
        if file.total_token_usage:
            self._keys["totalTokenUsage"] = _tokens(file.total_token_usage)
        if file.title != self.discussion.title:
            self._keys["importedTitle"] = file.title


def _tokens(usage: schema.Tokens) -> dict[str, Any]:
    return {"input": 0, "output": 0} | usage.model_dump(by_alias=True, exclude_unset=True)


def _dollars(cost: float | None) -> Decimal | None:
    return None if cost is None else Decimal(f"{cost:.9f}")
