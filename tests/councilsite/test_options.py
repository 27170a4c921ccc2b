"""Every front end takes every option of discussions/start/options.py, and passes it on whole."""

import json

import pytest
from django.test import RequestFactory

from councillib.errors import CouncilError
from councilsite.api import start
from councilsite.mcp import launcher
from discussions.admin.forms import StartForm
from discussions.management.commands.discuss import Command
from discussions.start.options import Options, described
from discussions.terminal.options import proposal_from
from tests.councilsite.mcp.conftest import as_agent as as_agent


def example(option):
    if option.choices:
        return list(option.choices())[-1]
    by_type = {bool: not option.default, tuple: ("critic",), dict: {"scholar": "critic"}}
    return (by_type | {int: 3, float: 1.5, str: option.name})[option.type]


VALUES = {option.name: example(option) for option in described()}
EVERY_OPTION = Options(**VALUES)


@pytest.fixture
def proposals(monkeypatch):
    """Catches each proposal before it is judged, since no one mode takes every option."""
    caught = []

    def prepare(user, proposal):
        caught.append(proposal)
        raise CouncilError("Caught.")

    for module in (start, launcher):
        monkeypatch.setattr(module, "prepare", prepare)
    return caught


def test_the_command():
    parser, arguments = Command().create_parser("council", "discuss"), ["A question"]
    for action in parser._actions:
        if (value := VALUES.get(action.dest)) is not None:
            arguments.append(action.option_strings[0 if value else -1])
            words = {bool: [], tuple: value, dict: ["scholar=critic"]}
            arguments += words.get(type(value), [str(value)])
    assert proposal_from(vars(parser.parse_args(arguments)), print).options == EVERY_OPTION


def test_the_admin(owner):
    sent = RequestFactory().post("/", {"topic": "?", **VALUES, **VALUES["roles"]})
    form = StartForm(owner, None, sent.POST, sent.FILES)
    assert form.errors == {}
    assert form.proposal().options == EVERY_OPTION
    assert {name for _, group in form.fieldsets for name in group["fields"]} == set(form.fields)


@pytest.mark.parametrize("as_form", [False, True])
def test_the_api(owner, proposals, as_form):
    body = {start.PUBLISHED_AS.get(name, name): value for name, value in VALUES.items()}
    body["topic"] = "?"
    if as_form:
        call = RequestFactory().post("/", body | {"roles": json.dumps(body["roles"])})
    else:
        call = RequestFactory().post("/", body, "application/json")
    call.auth = owner
    with pytest.raises(CouncilError, match="Caught"):
        start.start(call, None)
    assert proposals[0].options == EVERY_OPTION


def test_mcp(as_agent, proposals):
    assert "Caught" in as_agent(lambda agent: agent.refusal("convene", topic="?", **VALUES))
    assert proposals[0].options == EVERY_OPTION
