import asyncio
from pathlib import Path

import pytest
from django.contrib.auth.models import User

from councilsite.mcp import library_tools, outcome
from discussions.formats.registry import FORMATS
from discussions.models import Discussion
from tests.discussions.driving import TOPIC, discuss
from tests.loopback import Answer


@pytest.mark.parametrize("mode", FORMATS)
def test_every_mode_returns_its_conclusion_and_not_the_transcript(as_agent, loopback, mode):
    loopback.script = lambda call: "A remark." if "You are the Critic" in call.system else None
    result = as_agent(lambda agent: agent.call("convene", topic=TOPIC, mode=mode, rounds=1))
    discussion = Discussion.objects.get()
    assert (result["id"], result["status"], result["mode"]) == (discussion.pk, "complete", mode)
    assert discussion.turns.get(kind="conclusion").text in result["conclusion"]
    assert ("## Ranking" in result["conclusion"]) == (mode == "review")
    assert any("stood in for" in caveat for caveat in result["caveats"]) or mode == "verdict"
    assert "A remark." not in str(result)


def test_a_new_councilor_is_cast_reads_a_file_and_is_asked_a_follow_up(as_agent, loopback):
    Path("plan.md").write_text("The launch is on the ninth of March.")

    @as_agent
    async def _(agent):
        made = await agent.call(
            "create_councilor",
            name="The Lawyer",
            description="Reads the small print.",
            prompt="You trust no handshake.",
            interests=["contracts"],
        )
        assert (await agent.call("list_councilors", search="CONTRACTS"))["councilors"][0] == made
        first = await agent.call(
            "convene",
            topic=TOPIC,
            mode="verdict",
            always_debate=True,
            roles={"logician": made["id"]},
            attach=["plan.md"],
        )
        loopback.calls.clear()
        second = await agent.call("follow_up", id=first["id"], topic="And the licence?")
        assert second["council"] == first["council"]
        assert any(seat.startswith("The Lawyer") for seat in second["council"])
        assert any("ninth of March" in call.system + call.prompt for call in loopback.calls)
        [found] = (await agent.call("list_discussions", search="licence"))["discussions"]
        assert (found["id"], found["continuedFrom"]) == (second["id"], first["id"])


def test_a_long_run_gives_its_id_early_and_can_be_stopped_and_resumed(as_agent, loopback):
    loopback.script = lambda call: Answer(hold=True)

    @as_agent
    async def _(agent):
        begun = await agent.call("convene", topic=TOPIC, rounds=1, wait_seconds=0)
        assert (begun["status"] in ("queued", "running"), begun["conclusion"]) == (True, "")
        assert "read_discussion" in begun["next"]
        assert begun["id"] in agent.progress[0][1]
        assert "still running" in await agent.refusal("follow_up", id="last", topic="More?")

        stopped = await agent.call("stop_discussion", id=begun["id"])
        assert (stopped["status"], "resume_discussion" in stopped["next"]) == ("stopped", True)
        loopback.release()
        assert (await agent.call("resume_discussion", id="last"))["status"] == "complete"


def test_a_cap_too_small_for_one_call_is_raised_on_resuming(as_agent, loopback):
    loopback.use("anthropic")

    @as_agent
    async def _(agent):
        capped = await agent.call("convene", topic=TOPIC, backend="anthropic", cost_cap=0.01)
        assert (capped["status"], "higher cap" in " ".join(capped["caveats"])) == ("stopped", True)
        resumed = await agent.call("resume_discussion", id=capped["id"], cost_cap=20)
        assert resumed["status"] == "complete"


def test_a_cancelled_call_leaves_the_discussion_running(as_agent, loopback):
    loopback.script = lambda call: Answer(hold=True)

    @as_agent
    async def _(agent):
        call = asyncio.create_task(agent.call("convene", topic=TOPIC, rounds=1))
        await asyncio.to_thread(
            loopback.wait_for, lambda: any("The Strategist" in text for _, text in agent.progress)
        )
        call.cancel()
        numbers = [number for number, _ in agent.progress]
        assert numbers == sorted(set(numbers))
        loopback.release()
        assert (await agent.call("read_discussion", id="last"))["status"] == "complete"
        assert not any(call.hung_up for call in loopback.calls)


def test_a_failed_run_is_an_error_with_its_cause_and_its_id(as_agent, loopback):
    loopback.script = lambda call: Answer(refuse="unknown_model")
    message = as_agent(lambda agent: agent.refusal("convene", topic=TOPIC, rounds=1))
    discussion = Discussion.objects.get()
    assert discussion.turns.filter(kind="speech")[0].error[:100] in message
    assert f"resume_discussion with the id {discussion.pk}" in message


def test_long_text_is_cut_and_the_pages_hold_all_of_it(as_agent, loopback, monkeypatch):
    monkeypatch.setattr(outcome, "PAGE_CHARACTERS", 1000)
    loopback.script = lambda call: None if call.schema else Answer(chunks=["word " * 300, "end."])
    discussion = discuss(rounds=1, councilors=["critic"])

    @as_agent
    async def _(agent):
        assert "Cut short" in (await agent.call("read_discussion", id="last"))["conclusion"]
        pages = []
        while not pages or "The end" not in pages[-1]["next"]:
            number = len(pages) + 1
            pages.append(await agent.call("read_discussion", id="last", transcript_page=number))
        assert max(len(page["transcript"]) for page in pages) == 1000
        whole = "".join(page["transcript"] for page in pages)
        assert whole.count("word " * 300 + "end.") == 2
        assert whole.endswith(f"*Discussion {discussion.pk}, complete.*\n")
        message = await agent.refusal("read_discussion", id="last", transcript_page=99)
        assert f"has {len(pages)} pages" in message


def test_a_large_library_is_cut_short_and_says_so(as_agent, monkeypatch):
    monkeypatch.setattr(library_tools, "MOST_LISTED", 2)
    listing = as_agent(lambda agent: agent.call("list_councilors"))
    assert (len(listing["councilors"]), listing["not_shown"]) == (2, 14)


def test_bad_input_names_its_cause_and_starts_nothing(as_agent, loopback, dead_url):
    Path(".env").write_text("SECRET=1")
    refusals = [
        ({"topic": " "}, "topic is empty"),
        ({"mode": "duel"}, "freeform, debate, verdict, review"),
        ({"rounds": 21}, "less than or equal to 20"),
        ({"councilors": ["nobody"]}, "nobody"),
        ({"roles": {"scholar": "critic"}}, "belongs to verdict mode"),
        ({"attach": ["missing.md"]}, "could not be opened"),
        ({"attach": ["~nobody-at-all/plan.md"]}, "could not be opened"),
        ({"attach": [".env"]}, "may hold keys"),
        ({"attach": [""]}, "empty or not a path"),
        ({"attach": ["a\0b"]}, "empty or not a path"),
        ({"paths": ["plan.md"]}, "no argument called 'paths'. It takes topic, attach"),
        ({"backend": "openai"}, "no key for openai"),
        ({"cost_cap": 0}, "cost_cap"),
        ({"topic": f"Is {dead_url}/plan sound?"}, "allow_unread_links"),
    ]

    @as_agent
    async def _(agent):
        for given, cause in refusals:
            assert cause in await agent.refusal("convene", **{"topic": TOPIC, **given})
        assert "no earlier discussion" in await agent.refusal("read_discussion", id="last")
        taken = {"id": "critic", "name": "A", "description": "B", "prompt": "C"}
        assert "is taken" in await agent.refusal("create_councilor", **taken)
        unknown = taken | {"id": "new", "backend": "nowhere"}
        assert "no backend called" in await agent.refusal("create_councilor", **unknown)

    assert (Discussion.objects.count(), loopback.calls) == (0, [])


def test_a_relative_path_is_refused_when_the_server_runs_in_the_users_home(as_agent, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("diary.md").write_text("Private.")
    assert "absolute" in as_agent(lambda agent: agent.refusal("convene", topic="Q", attach=["."]))


def test_the_built_in_model_is_never_downloaded_unasked(as_agent, monkeypatch, dead_url):
    monkeypatch.setenv("OLLAMA_HOST", dead_url)
    monkeypatch.setenv("HF_ENDPOINT", dead_url)
    monkeypatch.setenv("COUNCIL_LOCAL_MODEL", "example/never-downloaded")
    message = as_agent(lambda agent: agent.refusal("convene", topic=TOPIC))
    assert "--backend local --yes" in message
    assert not Discussion.objects.exists()


def test_another_users_discussion_is_out_of_reach(as_agent, owner, stranger):
    discussion = discuss(owner, rounds=1)

    async def pry(agent):
        assert (await agent.call("list_discussions"))["discussions"] == []
        for tool in ("read_discussion", "stop_discussion", "resume_discussion"):
            assert "You have no discussion" in await agent.refusal(tool, id=discussion.pk)
        assert "You have no" in await agent.refusal("follow_up", id=discussion.pk, topic="Q")
        await User.objects.filter(pk=stranger.pk).aupdate(is_active=False)
        assert "no active user" in await agent.refusal("list_discussions")

    as_agent(pry, "stranger")


def test_a_fault_is_logged_and_not_shown(as_agent, monkeypatch, caplog):
    monkeypatch.setattr(library_tools, "_library", lambda *given: 1 / 0)
    assert "council.log" in as_agent(lambda agent: agent.refusal("list_councilors"))
    assert "ZeroDivisionError" in caplog.text
