"""A run's side of the database. Every method blocks, and every write needs the lease."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace

from django.utils import timezone

from councillib.documents.source import Source
from councillib.statements import Repeated, update
from discussions import privacy, storage, threads
from discussions.engine.events import Sink
from discussions.engine.leases import Lease, Requests
from discussions.engine.open_turn import FIRST_ANSWER, OpenTurn
from discussions.engine.recasting import recast
from discussions.engine.spending import RunLedger
from discussions.formats.change import Change
from discussions.formats.plan import outdated_by, ready_steps
from discussions.formats.values import Agenda, Kind, Speaker, Step, Transcript, TurnStatus
from discussions.models import Discussion, Seat, Status, Turn
from discussions.start.chairs_pick import ChairsPick
from discussions.start.speakers import speakers_of
from settings_app.backends.catalog import Backends

ASKER = "The asker"


@dataclass(frozen=True)
class Advance:
    """What changed in one step of the loop. A `status` means that the run is over."""

    interjections: list[Turn]
    started: list[OpenTurn]
    requests: Requests
    status: Status | None


class Store:
    seats: dict[int, Seat]
    _speakers: tuple[Speaker, ...]

    def __init__(self, lease: Lease, sink: Sink) -> None:
        self.lease, self._sink = lease, sink
        self.discussion = Discussion.objects.select_related("owner").get(pk=lease.discussion_id)
        self.options = self.discussion.options
        if self.options.web_search and privacy.is_local_only(self.discussion):
            self.options = replace(self.options, web_search=False)
        ancestors = threads.ancestors(self.discussion, self.discussion.owner)
        self.earlier = threads.memory(ancestors)
        sources = threads.sources_by_id([*ancestors, self.discussion.pk])
        self.sources = list(sources.values())
        self.source_ids = {source.name: pk for pk, source in sources.items()}
        self._change = self._read_change()
        self.backends = Backends(self.discussion.owner)
        self._read_seats()
        self._pick = ChairsPick.of(self.discussion.casting)
        self.ledger = RunLedger(self.discussion, lease)
        numbers: dict[int | None, int] = {s.pk: number for number, s in self.seats.items()}
        self._turns = {turn.key: turn for turn in self.discussion.turns.order_by("pk")}
        self.turn_ids = {key: turn.pk for key, turn in self._turns.items()}
        self._interjections = self.discussion.turns.filter(kind=Kind.INTERJECTION)
        self._interjection_keys = Repeated(self._interjections.values_list("key"))
        self._requests = Repeated(
            lease.row.values_list("rounds", "stop_requested", "wrap_up", "skipped_seats")
        )
        # Copies, because a turn changes on the event loop while a plan is being made.
        self._said = {
            key: turn.said(numbers.get(turn.seat_id))
            for key, turn in self._turns.items()
            if turn.status != TurnStatus.STOPPED and not turn.outdated
        }

    def advance(self, ended: Sequence[OpenTurn], *, still_open: bool, halt: str | None) -> Advance:
        """Stores the turns that ended and starts those now due, in one transaction.

        `halt` is the reason, if any, to start nothing more.
        """
        with self._writing(ended):
            rounds, stop, wrap_up, skipped = self._requests.rows()[0]
            interjections = self._new_interjections()
            transcript = Transcript(self._said.values())
            due = ready_steps(self._agenda(rounds, wrap_up), transcript)
            halted = stop or halt is not None
            started = [] if halted else [self._begin(step, transcript) for step in due]
            status = None
            if not started and not still_open:
                status = Status.STOPPED if due else self._outcome(transcript)
                self.lease.release(status, halt if halt and due else "")
        return Advance(
            interjections, started, Requests(stop, wrap_up, skipped_seats=skipped), status
        )

    def save(self, open_turn: OpenTurn) -> None:
        """Stores a turn as it stands, whether or not it has ended."""
        with self._writing([open_turn]):
            pass

    @contextmanager
    def _writing(self, open_turns: Sequence[OpenTurn]) -> Iterator[None]:
        """Opens a transaction and saves these turns. If it fails, it can be tried again."""
        before = dict(self._turns), dict(self._said), self.seats, self._speakers, self._pick
        try:
            with self.lease.writing():
                for open_turn in open_turns:
                    self._save(open_turn)
                yield
        except BaseException:
            self._turns, self._said, self.seats, self._speakers, self._pick = before
            raise

    def keep_page(self, page: Source) -> None:
        """Stores a page that a seat fetched, unless another seat just has."""
        if all(source.name != page.name for source in self.sources):
            with self.lease.writing():
                self.source_ids[page.name] = storage.keep_page(self.discussion, page, self.sources)
            self.sources.append(page)

    def is_wanted(self, turn: Turn) -> bool:
        """Says whether it was asked for again after the wrap-up, and so is not cut short."""
        return turn.retried and self.discussion.wrap_up

    def _read_change(self) -> Change | None:
        if not (source := next((each for each in self.sources if each.kind == "change"), None)):
            return None
        is_own = self.discussion.attachments.filter(kind=source.kind).exists()
        return Change(source.name, source.text, is_subject=is_own)

    def _read_seats(self) -> None:
        seats = self.discussion.seats.select_related("character")
        self.seats = {seat.number: seat for seat in seats}
        self._speakers = speakers_of(self.seats.values(), self.discussion.format, self.backends)

    def _agenda(self, rounds: int, wrap_up: bool) -> Agenda:
        return Agenda(
            format=self.discussion.format,
            rounds=rounds,
            seed=self.discussion.seed,
            seats=self._speakers,
            options=self.options,
            wrap_up=wrap_up,
            retrying=frozenset(key for key, turn in self._turns.items() if self.is_wanted(turn)),
            has_sources=bool(self.sources),
            topic=self.discussion.topic,
            candidates=self._pick.candidates,
            change=self._change,
        )

    def _new_interjections(self) -> list[Turn]:
        if all(key in self._said for (key,) in self._interjection_keys.rows()):
            return []
        new = [turn for turn in self._interjections.order_by("pk") if turn.key not in self._said]
        # From now on the calls carry their authors' words.
        self.discussion.refresh_from_db(fields=["interjectors"])
        self.ledger.bind(privacy.lineage(self.discussion)[1])
        self._said |= {turn.key: turn.said(None) for turn in new}
        self.turn_ids |= {turn.key: turn.pk for turn in new}
        return new

    def _begin(self, step: Step, transcript: Transcript) -> OpenTurn:
        turn = copy(self._turns.get(step.key)) or Turn(discussion=self.discussion, key=step.key)
        if turn.retried and step.kind == Kind.SPEECH:
            # What it was first shown, and any of its speaker's turns that have since been retried.
            own = {key for key, said in transcript.turns.items() if said.seat == step.speaker.seat}
            step = replace(step, sees=tuple(key for key in step.sees if key in {*turn.seen, *own}))
        voice = self.seats[step.voice]
        is_same = (turn.backend, turn.model, turn.seen) == (
            voice.backend,
            voice.model,
            [*step.sees],
        )
        first_answer = turn.data.get(FIRST_ANSWER) if is_same else None
        turn.kind, turn.round, turn.position = step.kind, step.round, step.position
        turn.seat, turn.name = self.seats[step.speaker.seat], step.speaker.name
        turn.backend, turn.model, turn.seen = voice.backend, voice.model, list(step.sees)
        if step.kind == Kind.ANSWERS:
            turn.name, turn.backend, turn.model = ASKER, "", ""
        turn.status, turn.started_at, turn.finished_at = TurnStatus.RUNNING, timezone.now(), None
        turn.text, turn.error, turn.data, turn.notes, turn.citations = "", "", {}, [], []
        # What it looked up before it was cut short is not looked up again.
        turn.tool_calls = [call for call in turn.tool_calls if "arguments" in call]
        turn.save(force_update=bool(turn.pk))
        self.turn_ids[step.key] = turn.pk
        self._turns[step.key], self._said[step.key] = turn, turn.said(step.speaker.seat)
        return OpenTurn(turn, step, transcript, self._sink, first_answer=first_answer)

    def _save(self, open_turn: OpenTurn) -> None:
        turn, status = open_turn.turn, open_turn.status
        has_ended = status in (TurnStatus.COMPLETE, TurnStatus.FAILED)
        if turn.kind == Kind.FRAME and has_ended and self._pick.offers:
            recast(self.discussion, self._pick, turn)
            self._pick = ChairsPick()
            self._read_seats()
        update(turn)
        self._said[turn.key] = replace(turn.said(open_turn.step.speaker.seat), status=status)
        if status == TurnStatus.STOPPED:
            del self._said[turn.key]
        elif turn.kind == Kind.TITLE and status == TurnStatus.COMPLETE:
            self.lease.row.filter(title="").update(title=turn.text)
        elif turn.retried:
            self._reopen(outdated_by(self._said[turn.key]))

    def _reopen(self, keys: Sequence[str]) -> None:
        """Has these turns written again, now that a retry has worked."""
        for key in keys:
            if key in self._said and self._said[key].status != TurnStatus.RUNNING:
                del self._said[key]
                turn = self._turns[key] = copy(self._turns[key])
                if turn.status == TurnStatus.COMPLETE:
                    turn.mark_outdated()
                else:
                    turn.status, turn.retried = TurnStatus.STOPPED, True
                turn.save()

    def _outcome(self, transcript: Transcript) -> Status:
        if not transcript.complete(Kind.SPEECH, Kind.CONCLUSION):
            return Status.FAILED
        needed = (kind for kind in Kind if not kind.is_extra)
        return Status.PARTIAL if transcript.failed(*needed) else Status.COMPLETE
