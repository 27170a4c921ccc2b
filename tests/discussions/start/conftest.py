import pytest

from councilors import services as library
from tests.councilors.helpers import FIELDS


@pytest.fixture(autouse=True)
def three_vendors(db, loopback):
    loopback.use("anthropic", "openai", "google")


def councilor(user, slug, shared=None, **fields):
    return library.create(user, FIELDS | {"name": slug.title()} | fields, slug=slug, shared=shared)


def ids(discussion):
    return [seat.councilor_id for seat in discussion.seats.councilors()]


def backends(discussion):
    return [seat.backend for seat in discussion.seats.councilors()]
