import io
import json
import os
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError, call_command

from councillib.providers.gateway import Gateway
from discussions.engine.events import TurnStarted, TurnWaiting
from discussions.management.commands.discuss import Command
from discussions.models import Discussion, Turn
from tests.discussions.driving import TOPIC, asked
from tests.loopback import Answer

pytestmark = pytest.mark.django_db


@pytest.fixture
def discuss(loopback, capsys, monkeypatch):
    """Runs the command, and returns its exit status, output and error output."""
    loopback.use("anthropic")
    monkeypatch.setattr("discussions.engine.process._with_gateway", on_this_thread)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))

    def run(*arguments):
        status = 0
        try:
            call_command("discuss", *arguments)
        except SystemExit as exit:
            status = exit.code
        except CommandError as error:
            return error.returncode, capsys.readouterr().out, str(error)
        return status, *capsys.readouterr()

    return run


@async_to_sync
async def on_this_thread(work):
    """Keeps the ORM inside the test's transaction. test_process.py covers the real event loop."""
    async with Gateway() as gateway:
        await work(gateway)


def exported():
    return json.loads(
        max(Path("output").glob("*.json"), key=lambda p: p.stat().st_mtime_ns).read_text()
    )


def councilor(
    folder, text="---\nname: 批评 家\ndescription: Doubts.\nbackend: anthropic\n---\nDoubt.\n"
):
    Path(folder).mkdir(parents=True)
    Path(folder, "ABOUT.md").write_text(text)


def test_a_piped_run_is_plain_text_and_writes_both_files(discuss):
    status, out, _ = discuss(TOPIC)
    result = exported()
    assert (status, result["status"], len(result["turns"])) == (0, "complete", 6)
    assert "\x1b" not in out
    for shown in (
        "== Round 2 ==",
        "a stand-in for google/",
        result["summary"],
        " tokens in, ",
    ):
        assert shown in out
    assert sorted(path.suffix for path in Path("output").iterdir()) == [".json", ".md"]


def test_quiet_prints_only_the_conclusion_and_still_admits_stand_ins(discuss):
    _, out, err = discuss(TOPIC, "--quiet", "-f", "json")
    assert out.strip() == exported()["summary"]
    assert "stood in" in err


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([" \n"], "empty"),
        (["\u200b \ufeff"], "empty"),
        ([], "no topic"),
        (["."], "is a folder"),
        ([TOPIC, "--attach", "~draft.md"], "could not be opened"),
        ([TOPIC, "--model", "a\udcffb"], "stray characters"),
        (["./notes/plan.md"], "no file"),
        (["plan.txt"], "no file"),
        (["~/My Notes/the plan.md"], "no file"),
        (["x" * 200_001], "longer than"),
        ([TOPIC, "--rounds", "0"], "1 and 20"),
        ([TOPIC, "--rounds", "21"], "1 and 20"),
        ([TOPIC, "--council", "many"], "12"),
        ([TOPIC, "--councilors", "./broken"], "ABOUT.md, line"),
        ([TOPIC, "--councilors", "critc"], "critic"),
        ([TOPIC, "--output", "a-file/below"], "output folder"),
        ([TOPIC, "--backend", "google"], "GOOGLE_API_KEY"),
        ([TOPIC, "--attach", "gone.pdf"], "gone.pdf"),
        ([TOPIC, "--infographic"], "needs a key"),
        *(
            ([TOPIC, option, ""], f"{option} is empty")
            for option in (
                "--attach",
                "--council",
                "--councilors",
                "--backend",
                "--output",
                "--user",
            )
        ),
        ([TOPIC, "--always-debate"], "verdict mode"),
        ([TOPIC, "-m", "verdict", "--role", "judge=critic"], "no role"),
        ([TOPIC, "--cap", "nan"], "cap must be"),
        ([TOPIC, "--continue", "last"], "no earlier discussion"),
        (["--resume", "last", "--rounds", "3"], "--rounds"),
        ([TOPIC, "--user", "nobody"], "no active user"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message_before_any_call(discuss, loopback, arguments, named):
    for number in range(13):
        councilor(f"many/{number}")
    councilor("broken", "---\nname: [\n---\n")
    Path("a-file").touch()
    status, out, message = discuss(*arguments)
    assert (status, out, loopback.calls, Discussion.objects.count()) == (2, "", [], 0)
    assert named in message


@pytest.mark.parametrize(
    "topic",
    ["Node.js", "CI/CD", "Should we drop README.md", "我们应该用微服务吗？", "$740 for $5 million"],
)
def test_a_topic_that_only_resembles_a_path_is_text(discuss, topic):
    discuss(topic, "-r", "1", "--councilors", "critic", "--no-summary")
    assert (exported()["topic"], exported()["topicSource"]) == (topic, "inline")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("argument", ["topic.txt", "-"])
def test_a_topic_is_read_from_a_file_or_standard_input(discuss, monkeypatch, encoding, argument):
    data = "Faut-il ouvrir un café ?\r\nEt où ?\r\n".encode(encoding)
    Path("topic.txt").write_bytes(data)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    discuss(argument, "-r", "1", "--councilors", "critic", "--no-summary")
    assert exported()["topic"] == "Faut-il ouvrir un café ?\nEt où ?"


def test_councilors_are_separated_by_spaces_or_commas(discuss, loopback):
    councilor("my panel/one")
    discuss(TOPIC, "-r", "1", "--councilors", "my panel/one,critic", "creative strategist")
    assert [seat["id"] for seat in exported()["councilors"]] == [
        "one",
        "critic",
        "creative",
        "strategist",
    ]
    assert "[批评 家, round 1]" in asked(loopback, "Critic")[0].prompt


def test_a_forced_model_also_speaks_for_the_secretary(discuss, loopback):
    discuss(TOPIC, "-r", "1", "--model", "claude-haiku-4-5")
    assert {call.model for call in loopback.calls} == {"claude-haiku-4-5"}


def test_failed_turns_give_status_3_until_a_resume_mends_them(discuss, loopback):
    loopback.queue(Answer(refuse="no_credit"))
    status, _, err = discuss(TOPIC, "-r", "1")
    assert (status, "credit" in err, "--resume" in err) == (3, True, True)
    assert discuss("--resume", "last")[0] == 0
    calls = len(loopback.calls)
    assert discuss("--resume", "last")[0] == 0
    assert (len(loopback.calls), len(list(Path("output").glob("*.json")))) == (calls, 3)


def test_nothing_usable_gives_status_1(discuss, loopback):
    loopback.script = lambda call: Answer(thinking_only=True)
    assert discuss(TOPIC)[0] == 1


def test_a_follow_up_names_its_parent(discuss):
    discuss(TOPIC, "-r", "1")
    first = exported()["id"]
    discuss("And then?", "--continue", "last", "-r", "1")
    assert exported()["continuedFrom"] == first


def test_a_dead_link_is_reported_and_its_error_is_not_source_material(discuss, loopback, dead_url):
    _, _, err = discuss(f"Is {dead_url}/plan sound?", "-r", "1")
    assert f"{dead_url}/plan" in err
    assert not any("Source material" in call.system for call in loopback.calls)


@pytest.mark.parametrize("backend", ["openai", "google"])
def test_an_infographic_is_written_beside_the_exports(discuss, loopback, backend):
    loopback.use(backend)
    assert discuss(TOPIC, "-r", "1", "--infographic")[0] == 0
    [picture] = Path("output").glob("*infographic*")
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert exported()["summary"] in loopback.calls[-1].prompt


def test_no_picture_is_paid_for_without_a_conclusion(discuss, loopback):
    loopback.use("google")
    loopback.script = lambda call: (
        Answer(refuse="no_credit") if "final summary" in call.prompt else None
    )
    assert discuss(TOPIC, "-r", "1", "--infographic")[0] == 3
    assert not any(call.picture for call in loopback.calls)


def test_the_built_in_model_needs_agreement_without_a_terminal(discuss, monkeypatch, dead_url):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("OLLAMA_HOST", dead_url)
    monkeypatch.setattr("councillib.providers.local.memory.available", lambda: 10**12)
    status, _, message = discuss(TOPIC)
    assert (status, "--yes" in message, Discussion.objects.count()) == (2, True, 0)


def test_an_infographic_without_a_summary_is_refused_before_any_call(discuss, loopback):
    loopback.use("google")
    status, _, message = discuss(TOPIC, "--infographic", "--no-summary")
    assert (status, "from the summary" in message, loopback.calls) == (2, True, [])


@pytest.mark.parametrize("mode", ["verdict", "review", "debate"])
def test_rounds_that_a_mode_cannot_take_are_not_ignored_in_silence(discuss, mode):
    _, _, err = discuss(TOPIC, "-m", mode, "-r", "1")
    assert ("--rounds is ignored" in err) == (mode != "debate")


def test_a_resume_without_the_key_changes_nothing(discuss, loopback, monkeypatch):
    loopback.queue(Answer(refuse="no_credit"))
    discuss(TOPIC, "-r", "1")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    status, _, message = discuss("--resume", "last")
    assert (status, "ANTHROPIC_API_KEY" in message) == (2, True)
    assert "credit" in Discussion.objects.get().turns.get(status="failed").error


def test_a_topic_is_read_from_a_process_substitution(discuss):
    reader, writer = os.pipe()
    os.write(writer, TOPIC.encode())
    os.close(writer)
    discuss(f"/dev/fd/{reader}", "-r", "1", "--no-summary")
    os.close(reader)
    assert exported()["topic"] == TOPIC


def test_earlier_exports_in_an_attached_folder_are_not_evidence(discuss):
    Path("plan.txt").write_text("Budget is 740.")
    discuss(TOPIC, "-r", "1", "--attach", ".")
    _, _, err = discuss(TOPIC, "-r", "1", "--attach", ".")
    assert [source["name"] for source in exported()["sources"]] == ["plan.txt"]
    assert "earlier discussions" in err


def test_an_error_in_a_shell_is_the_message_alone(capsys, monkeypatch):
    monkeypatch.setattr("django.db.connections.close_all", lambda: None)
    with pytest.raises(SystemExit) as exit:
        Command().run_from_argv(["council", "discuss", " "])
    assert exit.value.code == 2
    assert capsys.readouterr().err.startswith("The topic is empty.")


@pytest.mark.parametrize(("words", "warned"), [(1_000, False), (70_000, True)])
def test_sources_that_will_cost_much_are_pointed_out(discuss, words, warned):
    Path("book.txt").write_text("word " * words)
    _, _, err = discuss(TOPIC, "-r", "1", "--councilors", "critic", "--attach", "book.txt")
    assert ("--cap" in err) == warned


def test_a_cap_too_low_for_one_call_is_raised_on_resuming(discuss):
    assert discuss(TOPIC, "-r", "1", "--cap", "0.01")[0] == 130
    assert discuss("--resume", "last", "--cap", "-1")[0] == 2
    assert discuss("--resume", "last", "--cap", "5")[0] == 0


def test_a_review_too_small_to_rank_says_so_first(discuss):
    assert "no ranking" in discuss(TOPIC, "-m", "review", "--councilors", "critic,creative")[2]


def test_standard_input_may_be_closed_and_a_name_may_start_with_a_tilde(discuss, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    Path("~draft.md").write_text("Budget is 740.")
    assert discuss(TOPIC, "-r", "1", "--attach", "~draft.md", "-o", "~out")[0] == 0
    assert "~draft.md" in next(Path("~out").glob("*.json")).read_text()


def test_a_cap_too_small_for_one_call_is_said_beforehand(discuss, monkeypatch):
    monkeypatch.setattr("discussions.engine.process.run_here", lambda *_: None)
    assert "higher cap" in discuss("Why? " * 20_000, "--cap", "0.01")[2]


def test_a_turn_that_is_held_back_says_so(discuss, monkeypatch):
    def held_back(discussion, sink):
        sink(TurnStarted(Turn(pk=1, name="The Critic", status="running")))
        sink(TurnWaiting(1, "waiting for Google", 19.2))

    monkeypatch.setattr("discussions.engine.process.run_here", held_back)
    assert "The Critic: waiting for Google, 20 s" in discuss(TOPIC)[2]
