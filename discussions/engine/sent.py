"""Says what a request holds, for the record of who saw what."""

from collections.abc import Iterable

from billing.sent import Sent
from discussions.engine.open_turn import OpenTurn
from discussions.engine.store import Store
from discussions.formats import prompts
from discussions.formats.values import Kind


def of_sources(store: Store, names: Iterable[str], *, listed: bool = False) -> Sent:
    ids = store.source_ids
    return Sent(sources=frozenset(ids[name] for name in names if name in ids), names=listed)


def of_message(store: Store, open_turn: OpenTurn, *, with_images: bool) -> Sent:
    step, transcript = open_turn.step, open_turn.transcript
    keys = [key for key in step.sees if key in transcript]
    if step.kind in (Kind.SPEECH, Kind.CONCLUSION):
        # These two are in the instruction.
        keys += [turn.key for turn in transcript.complete(Kind.FRAME, Kind.ANSWERS)]
    earlier = prompts.remembered(store.earlier, step)
    turns = [store.turn_ids[key] for key in keys]
    turns += [each.turn for each in earlier.exchanges if each.turn]
    turns += [each.turn for each in earlier.last_round]
    images = (source.name for source in store.sources if source.image) if with_images else ()
    return of_sources(store, images) | Sent(
        question=True,
        turns=frozenset(turns),
        earlier=frozenset(each.discussion for each in earlier.exchanges),
    )
