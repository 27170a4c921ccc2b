"""The councilors from whom a model may pick a panel: a shortlist of those who can run."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils.text import Truncator

from councillib.documents.source import Source
from councillib.text import printable
from councilors import services as library
from councilors.models import TRUSTED, Councilor
from councilors.readiness import readiness_of
from councilors.storage import folders
from discussions.evidence.bm25 import Scorer
from discussions.evidence.passages import Passage
from discussions.formats.values import Candidate
from discussions.start import voices
from settings_app.backends.catalog import Backends, Choice

MOST_CANDIDATES = 30
LONGEST_DESCRIPTION = 200
LONGEST_QUERY = 4_000


@dataclass(frozen=True)
class Offer:
    """A candidate, with what finds them again and the model that they would speak on."""

    id: str
    name: str
    description: str
    ref: str
    backend: str
    model: str
    stands_in_for: str
    # Whether they may be spread to another backend.
    is_free: bool

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.id, self.name, self.description)


def shortlist(
    topic: str,
    backends: Backends,
    forced: Choice | None,
    *,
    within: Collection[str] | None = None,
    working_folder: Path | None = None,
    unasked: bool = False,
) -> list[Offer]:
    """Lists those who come with Council, and the others who best match the question.

    Only those who run `within` these backends are listed. If the person has not asked for a pick,
    what other members have shared is left out, as it is from the default panel.
    """
    rows = _rows(backends.user, working_folder, unasked=unasked)
    shipped = [row for row in rows if row.collection.is_shipped]
    others = _best_first([row for row in rows if not row.collection.is_shipped], topic)
    offers = list(_offers(shipped, backends, forced, within))
    room = max(MOST_CANDIDATES - len(offers), 0)
    return [*islice(_offers(others, backends, forced, within), room), *offers]


def _rows(user: User | None, working_folder: Path | None, *, unasked: bool) -> list[Councilor]:
    visible = library.up_to_date(Councilor.objects.visible_to(user).without_roles())
    rows = list(visible.filter(TRUSTED | Q(owner=user)) if unasked else visible)
    if nearby := working_folder and folders.nearby_folder(working_folder):
        local = library.unregistered([nearby / name for name in folders.subfolders(nearby)])
        names = {row.handle for row in local}
        rows = local + [row for row in rows if row.handle not in names]
    # Some providers refuse a schema that lists a value with either of these in it.
    return [row for row in rows if not (row.problem or {'"', "\\"} & set(str(row)))]


def _best_first(rows: list[Councilor], topic: str) -> list[Councilor]:
    texts = (f"{row.name} {row.description} {row.tags}" for row in rows)
    passages = [Passage(Source("", "file", text, 0), 0, len(text), 1) for text in texts]
    matching = Scorer(passages).best(topic[:LONGEST_QUERY])
    return [rows[at] for at in dict.fromkeys([*matching, *range(len(rows))])]


def _offers(
    rows: list[Councilor], backends: Backends, forced: Choice | None, within: Collection[str] | None
) -> Iterator[Offer]:
    for row in rows:
        if not forced and readiness_of(row, backends.user, backends).obstacle:
            continue
        choice = forced or backends.choose(row.backend, row.model)
        if within is None or choice.backend in within:
            yield Offer(
                id=str(row),
                name=" ".join(row.name.split()),
                description=Truncator(" ".join(row.description.split())).chars(LONGEST_DESCRIPTION),
                ref=row.full_id if row.pk else printable(str(row.path)),
                backend=choice.backend,
                model=choice.model,
                stands_in_for=choice.stands_in_for,
                is_free=voices.is_free(row.backend, row.model, choice.stands_in_for),
            )
