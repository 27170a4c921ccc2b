import pytest

from discussions.models import Discussion
from tests.discussions.deciding import PANEL, TOPIC, council
from tests.discussions.driving import discuss

SECRET = "Zanzibar"


@pytest.fixture
def people(django_user_model, owner):
    return [django_user_model.objects.create_user(name) for name in ("ada", "bo", "cy", "di")]


@pytest.fixture
def decided(loopback, owner) -> Discussion:
    """A finished decision of the owner's. Each view in it holds the word `SECRET`."""
    script = council(chair=f"{SECRET} says so.\n\nAnswer: Raise (80%)")

    def secretive(call):
        said = script(call)
        return said.replace("Reason", SECRET) if isinstance(said, str) else said

    loopback.use("anthropic")
    loopback.script = secretive
    plan = [("plan.txt", b"Open in May.")]
    return discuss(owner, TOPIC, mode="decide", councilors=PANEL, backend="anthropic", uploads=plan)
