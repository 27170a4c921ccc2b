"""Decisions in the API, the command and the MCP server."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from decisions import polls, records
from discussions import services
from discussions.models import Access
from tests.councilsite.api.conftest import Caller
from tests.councilsite.mcp.conftest import as_agent  # noqa: F401
from tests.decisions.stored import advised


def put(caller, discussion, **body):
    address = f"/api/v1/discussions/{discussion.pk}/decision"
    return caller.client.put(address, body, "application/json")


def council(*arguments):
    call_command("decisions", *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


def test_the_api_goes_from_a_decision_to_its_outcome(owner):
    api, discussion = Caller(owner), advised(owner)
    put(api, discussion, option="Hold", reason="Churn.", review_on="2001-01-01", likelihood=70)
    assert api.get("decisions", due=True, q="churn").json()["items"][0]["id"] == discussion.pk
    changed = put(api, discussion, option="Hold", likelihood=None).json()
    assert (changed["likelihood"], changed["reason"]) == (None, "Churn.")
    ended = api.post(f"discussions/{discussion.pk}/outcome", {"outcome": "Who knows?"})
    assert (ended.status_code, ended.json()["rightOption"]) == (201, None)
    assert api.get("decisions", due=True).json() == {"count": 0, "items": []}
    assert api.get(f"discussions/{discussion.pk}").json()["decision"] == ended.json()
    assert api.get(f"discussions/{discussion.pk}/decision").json() == ended.json()


def test_the_api_refuses_with_the_right_status(owner, member, stranger):
    api, discussion = Caller(owner), advised(owner)
    services.share(discussion, member, Access.TAKE_PART)
    assert api.get(f"discussions/{discussion.pk}/decision").status_code == 404
    assert api.post(f"discussions/{discussion.pk}/outcome", {"outcome": "x"}).status_code == 409
    assert put(api, discussion, option="Hold", review_on="soon").status_code == 422
    assert put(api, discussion, option="Hold", version=3).status_code == 409
    assert put(Caller(member), discussion, option="Hold").status_code == 403
    assert put(Caller(stranger), discussion, option="Hold").status_code == 404


def test_someone_who_has_yet_to_answer_reads_no_decision(owner, member):
    api, discussion = Caller(member), advised(owner)
    records.record(discussion, owner, option="Hold")
    polls.invite(discussion, [member])
    assert api.get("decisions").json()["count"] == 0
    assert api.get(f"discussions/{discussion.pk}/decision").status_code == 403
    with pytest.raises(CommandError, match="your own view first"):
        council(discussion.pk, "--user", "member")


def test_the_command_records_lists_and_reads(owner):
    discussion = advised(owner)
    assert "No decisions yet" in council()
    council("last", "--option", "hold", "--review-on", "2001-01-01", "--likelihood", "0")
    assert "2001-01-01 DUE  Hold" in council("--due")
    council("last", "--outcome", "Nobody left.", "--right-option", "Raise")
    assert "Proved right:  Raise" in council(discussion.pk)
    assert json.loads(council("--search", "nobody", "--json"))[0]["likelihood"] == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--option", "Hold"], "needs a discussion"),
        (["last", "--due"], "for the list"),
        (["last"], "No decision"),
        (["last", "--reason", "Why not"], "Choose an option"),
        (["--limit", "-1"], "from 1"),
    ],
)
def test_the_command_names_what_is_wrong(owner, arguments, said):
    advised(owner)
    with pytest.raises(CommandError, match=said):
        council(*arguments)


def test_an_agent_records_lists_and_reads(as_agent, owner):  # noqa: F811
    discussion = advised(owner)

    @as_agent
    async def _(agent):
        assert "No decision" in await agent.refusal("read_decision", id="last")
        await agent.call("record_decision", id="last", option="Hold", reason="Churn.")
        listed = await agent.call("list_decisions", search="churn")
        assert listed["decisions"][0]["id"] == discussion.pk
        await agent.call("record_outcome", id="last", outcome="Fine.", right_option="Hold")
        assert (await agent.call("read_decision", id=discussion.pk))["rightOption"] == "Hold"
