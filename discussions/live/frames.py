"""Packs changes into the socket's messages."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

# Daphne closes a socket over a message of more than 1 MiB.
FRAME_BYTES = 800_000
# A character takes at most four bytes, also when a slice is escaped again.
FRAME_CHARACTERS = FRAME_BYTES // 4

Change = dict[str, Any]

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def frames(changes: Iterable[Change], last: int, step: int = 1) -> list[str]:
    """Returns nearly always one. Those for one viewer have a `step` of 0, and repeat a number."""
    batches: list[list[str]] = []
    size = FRAME_CHARACTERS
    for encoded in _pieces(changes):
        size += len(encoded) + 1
        if size > FRAME_CHARACTERS:
            batches.append([])
            size = len(encoded)
        batches[-1].append(encoded)
    return [
        f'{{"n":{last + index * step},"changes":[{",".join(batch)}]}}'
        for index, batch in enumerate(batches, 1)
    ]


def _pieces(changes: Iterable[Change]) -> Iterator[str]:
    """Encodes each change. One that no frame could hold goes as slices of its JSON."""
    for change in changes:
        encoded = _encode(change)
        if len(encoded) <= FRAME_CHARACTERS:
            yield encoded
            continue
        for start in range(0, len(encoded), FRAME_CHARACTERS):
            end = start + FRAME_CHARACTERS
            yield _encode({"slice": encoded[start:end], "more": end < len(encoded)})
