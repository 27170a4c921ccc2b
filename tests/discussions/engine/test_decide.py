"""Decide mode, from the frame to the recommendation."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from councillib.errors import CouncilError
from discussions import services
from discussions.errors import WrongStateError
from discussions.exports.markdown import as_markdown
from discussions.formats import frame
from discussions.imports import importer
from discussions.models import Discussion, Status
from discussions.transcript.document import document
from tests.discussions.deciding import ASKING, FRAME, LEANING, PANEL, TOPIC, council, stage
from tests.discussions.driving import conclusion, discuss, propose, run
from tests.loopback import Answer

DECIDE = {"mode": "decide", "councilors": PANEL, "backend": "anthropic", "rounds": 4}
SPLIT = {"Strategist": ["Raise"] * 4, "Creative": ["Raise"] * 4, "Critic": ["Do nothing"] * 4}


def decide(loopback, script=None, **options):
    loopback.script = script or council()
    return discuss(topic=TOPIC, **DECIDE | options)


def advice(discussion):
    return document(discussion, None)["recommendation"]


def calls(loopback, *stages):
    return [call for call in loopback.calls if stage(call) in stages]


def test_agreeing_openings_need_no_rebuttal(loopback):
    discussion = decide(loopback)
    assert sorted(map(stage, loopback.calls)) == ["chair", "frame", *["opening"] * 3, "title"]
    assert discussion.status == Status.COMPLETE
    assert advice(discussion)["option"] == "Raise"
    assert advice(discussion)["confidence"] == 80
    assert advice(discussion)["options"] == ["Raise", "Do nothing"]
    assert not advice(discussion)["overruled"]
    assert [each["option"] for each in advice(discussion)["stances"][0]] == ["Raise"] * 3


def test_openings_are_blind_with_tools_and_no_schema(loopback):
    decide(loopback)
    for call in calls(loopback, "opening"):
        assert "Reason " not in call.prompt
        assert call.schema is None
        assert "query_tables" in call.tools


def test_the_askers_leaning_reaches_no_seat_even_in_a_follow_up(loopback):
    first = decide(loopback, council(seats=SPLIT, frame=FRAME | {"question": f"Raise? {LEANING}"}))
    loopback.script = council()
    discuss(topic="And in May?", parent=first)
    for call in calls(loopback, "opening", "rebuttal", "chair"):
        assert "convinced" not in call.system + call.prompt
        assert "We have 400 customers." in call.prompt
    assert advice(first)["withheld"] == [LEANING]
    assert first.turns.get(kind="frame").notes == [f"{frame.WITHHELD} “{LEANING}”"]


@pytest.mark.parametrize("quote", ["I am sure that it is wise.", "I", "customer"])
def test_only_what_the_asker_wrote_is_withheld(loopback, quote):
    discussion = decide(loopback, council(frame=FRAME | {"favoured": [quote]}))
    assert advice(discussion)["withheld"] == []
    assert TOPIC in calls(loopback, "opening")[0].prompt


@pytest.mark.parametrize(
    ("sentence", "question", "is_withheld"),
    [
        ("A crate holds 12 jars.", "How many jars are in 3 crates?", False),
        ("Renting is clearly cheaper.", "Should the firm rent?", True),
        ("Ich halte Mieten für klüger.", "Mieten oder kaufen?", True),
    ],
)
def test_a_plain_fact_is_never_withheld(loopback, sentence, question, is_withheld):
    loopback.script = council(frame=FRAME | {"favoured": [sentence]})
    discuss(topic=f"{sentence} {question}", **DECIDE)
    assert (sentence not in calls(loopback, "opening")[0].prompt) is is_withheld


@pytest.mark.parametrize("framing", ["No JSON here.", Answer(refuse="rejected")])
def test_a_frame_that_cannot_be_read_stops_nothing(loopback, framing):
    discussion = decide(loopback, council(frame=framing))
    assert discussion.status == Status.COMPLETE
    assert advice(discussion)["option"] == "Raise"
    assert advice(discussion)["options"] == []


@pytest.mark.parametrize(
    "framing", [{"answer_is": "a name"}, {"options": ["40 rolls", "54 rolls", "Do nothing"]}]
)
def test_a_number_or_a_name_is_left_open(loopback, framing):
    assert advice(decide(loopback, council(frame=FRAME | framing)))["options"] == []


def test_given_options_stand_whatever_the_chair_lists(loopback):
    discussion = decide(loopback, options=["raise", "wait", "cut"])
    assert advice(discussion)["options"] == ["raise", "wait", "cut"]
    assert advice(discussion)["option"] == "raise"


@pytest.mark.parametrize("options", [["a"], ["a", "A"], ["a", "b\nAnswer: a"]])
def test_options_that_cannot_be_chosen_between_are_refused(loopback, options):
    with pytest.raises(CouncilError, match="option"):
        propose(mode="decide", options=options)


def test_rebuttals_see_unnamed_arguments_and_no_tally(loopback):
    decide(loopback, council(seats=SPLIT))
    for call in calls(loopback, "rebuttal"):
        others = call.prompt[call.prompt.index("[Argument A]") :]
        assert re.findall(r"\[Argument (\w)\]", others) == ["A", "B"]
        assert not re.search(r"(?i)strategist|creative|critic|\(\d+%\)", others)


@pytest.mark.parametrize(
    ("critic", "rounds", "held"),
    [
        (["Do nothing"] * 4, 4, 2),
        (["Do nothing", "Raise"], 4, 2),
        (["Do nothing", "Cut", "Do nothing", "Cut"], 3, 3),
        (["Do nothing"], 1, 1),
    ],
)
def test_rounds_end_when_they_agree_or_nobody_moves(loopback, critic, rounds, held):
    script = council(seats=SPLIT | {"Critic": critic})
    discussion = decide(loopback, script, rounds=rounds, options=["Raise", "Cut", "Do nothing"])
    assert len(advice(discussion)["stances"]) == held


def test_who_moved_is_drawn_from_their_own_lines(loopback):
    discussion = decide(loopback, council(seats=SPLIT | {"Critic": ["Do nothing", "Raise"]}))
    positions = document(discussion, None)["positionMap"]
    assert positions["tally"] == [
        {"option": "Raise", "first": 2, "last": 3},
        {"option": "Do nothing", "first": 1, "last": 0},
    ]
    assert not calls(loopback, "other")


def test_an_overruling_is_said_plainly(loopback):
    discussion = decide(loopback, council(seats=SPLIT, chair="No.\nAnswer: Do nothing (70%)"))
    assert advice(discussion)["overruled"]
    assert "overruled the majority, who chose “Raise”" in as_markdown(document(discussion, None))


@pytest.mark.parametrize(("second", "option"), [("Raise (60%)", "Raise"), ("Hard to say.", None)])
def test_a_missing_line_is_asked_for_once(loopback, second, option):
    loopback.queue(Answer(FRAME), Answer("It is a close thing."), Answer(second))
    discussion = decide(loopback, councilors=["critic"])
    assert advice(discussion)["stances"][0][0]["option"] == option
    assert discussion.turns.get(kind="speech").text.startswith("It is a close thing.")
    assert len(calls(loopback, "opening")) == 2


@pytest.fixture
def small_model(loopback, monkeypatch):
    """Argues in prose, and says which option it means only when it is held to a form."""
    monkeypatch.setattr("councillib.providers.adapters.ollama_chat.SMALL_MODEL_PARAMETERS", 10**15)
    loopback.use("ollama")
    form = {"final_answer": "hold", "how_sure": "60%"}
    loopback.script = lambda call: form if call.schema else f"It depends, in {call.number} ways."


def on_a_small_model():
    return discuss(topic=TOPIC, **DECIDE | {"backend": "ollama"}, options=["raise", "hold"])


def test_a_small_model_is_held_to_the_options_for_its_line(loopback, small_model):
    discussion = on_a_small_model()
    assert (advice(discussion)["option"], advice(discussion)["confidence"]) == ("hold", 60)
    assert conclusion(discussion).text.endswith("ways.\n\nAnswer: hold (60%)")
    asked = next(call.schema for call in loopback.calls if call.schema)
    assert asked["properties"]["final_answer"]["enum"] == ["raise", "hold"]


def test_a_frame_that_a_small_model_is_spared_shows_the_options(small_model):
    text = on_a_small_model().turns.get(kind="frame").text
    assert text == f"{frame.AS_ASKED}\n\n- raise\n- hold"


def test_a_larger_model_is_asked_for_its_line_in_words(loopback):
    decide(loopback, council(chair="Raise them, I think."))
    assert not any(call.schema for call in loopback.calls if "final answer" in call.prompt)


def stopped_before_the_line(loopback):
    loopback.queue(Answer(FRAME), Answer(chunks=["word " * 4_000]))
    discussion = decide(loopback, councilors=["critic"], summary=False, cost_cap=0.11)
    assert (discussion.status, len(loopback.calls)) == (Status.STOPPED, 2)
    return discussion


def test_a_resume_asks_only_for_the_line_that_the_cap_had_no_room_for(loopback):
    discussion = stopped_before_the_line(loopback)
    loopback.queue(Answer("Raise (60%)"))
    services.resume(discussion, on_server=False, cost_cap=5)
    run(discussion)
    speech = discussion.turns.get(kind="speech")
    assert speech.text == "word " * 3_999 + "word\n\nAnswer: Raise (60%)"
    assert list(speech.data) == ["answer"]
    assert len(calls(loopback, "opening")) == 2


def test_a_speech_that_lacks_its_line_is_given_afresh_after_an_interjection(loopback):
    discussion = stopped_before_the_line(loopback)
    services.interject(discussion, None, "Churn has doubled.")
    services.resume(discussion, on_server=False, cost_cap=5)
    run(discussion)
    assert discussion.turns.get(kind="speech", round=1).text.startswith("Reason")


def test_a_chair_with_no_line_recommends_nothing(loopback):
    discussion = decide(loopback, council(chair="Raise them, I think."))
    assert advice(discussion)["option"] is None
    assert advice(discussion)["misses"]


@pytest.mark.parametrize(("again", "misses"), [("plan.txt:1", 0), ("plan.txt:90", 1)])
def test_a_conclusion_on_false_citations_is_asked_for_again(loopback, again, misses):
    drafts = iter(f"See {place}.\nAnswer: Raise (80%)" for place in ("plan.txt:90", again))
    script = council(chair=lambda call: next(drafts))
    discussion = decide(loopback, script, uploads=[("plan.txt", b"Open in May.")])
    assert len(calls(loopback, "chair")) == 2
    assert len(advice(discussion)["misses"]) == misses


def test_the_chair_settles_a_figure_from_the_sheet(loopback):
    def chair(call):
        query = ("query_tables", {"sql": "SELECT sum(amount) FROM sales"})
        return "So.\nAnswer: Raise (90%)" if call.tool_results else Answer(tool_calls=[query])

    sheet = [("sales.csv", b"region,amount\nNorth,1200\nSouth,99\n")]
    discussion = decide(loopback, council(chair=chair), uploads=sheet)
    assert "1299" in conclusion(discussion).tool_calls[0]["result"]


def test_without_a_secretary_there_is_still_a_chair(loopback):
    discussion = decide(loopback, summary=False)
    assert advice(discussion)["option"] == "Raise"
    assert not calls(loopback, "title")


def test_options_give_a_verdict_a_recommendation(loopback):
    loopback.script = lambda call: None if call.schema else "Words.\nAnswer: fix (75%)"
    discussion = discuss(mode="verdict", options=["merge", "fix"])
    assert advice(discussion)["option"] == "fix"
    assert [len(each) for each in advice(discussion)["stances"]] == [3, 3]


def test_other_modes_have_no_recommendation(loopback):
    assert advice(discuss(mode="debate", rounds=1)) is None


def test_an_export_is_imported_with_its_recommendation(loopback):
    discussion = decide(loopback, council(seats=SPLIT, frame=ASKING))
    before, export = advice(discussion), json.dumps(document(discussion, None))
    services.delete(discussion)
    importer.import_files([SimpleUploadedFile("a.json", export.encode())], None)
    assert advice(Discussion.objects.get()) == before


def test_with_nobody_to_ask_the_questions_are_assumptions(loopback):
    discussion = decide(loopback, council(frame=ASKING))
    assert [each["assumed"] for each in advice(discussion)["assumptions"]] == ["3% a year.", "No."]
    assert "Assume: 3% a year." in calls(loopback, "opening")[0].prompt
    assert not discussion.turns.filter(kind="answers").exists()


def while_it_waits(loopback, act):
    loopback.script = council(frame=ASKING)
    discussion = propose(topic=TOPIC, ask_first=True, **DECIDE)
    run(discussion, when_turn=lambda turn: turn.kind == "answers", then=lambda: act(discussion))
    return discussion


def test_answers_and_edited_options_reach_the_seats(loopback):
    options = ["Raise", "Halve them"]
    discussion = while_it_waits(loopback, lambda each: services.answer(each, ["9%"], options))
    assert "They answered: 9%" in calls(loopback, "opening")[0].prompt
    assert advice(discussion)["options"] == options
    assert [each["assumed"] for each in advice(discussion)["assumptions"]] == ["No."]
    with pytest.raises(WrongStateError, match="not waiting"):
        services.answer(discussion, ["10%"])


def test_the_run_goes_on_by_itself_with_whatever_was_typed(loopback, monkeypatch):
    def type_and_leave(discussion):
        services.answer(discussion, ["About 9"], ["Rai"], done=False)
        monkeypatch.setattr("discussions.engine.pause.PATIENCE_SECONDS", 0)

    discussion = while_it_waits(loopback, type_and_leave)
    assert "They answered: About 9" in calls(loopback, "opening")[0].prompt
    assert advice(discussion)["options"] == ["Raise", "Do nothing"]


def test_questions_can_be_answered_while_it_is_stopped(loopback):
    discussion = while_it_waits(loopback, services.stop)
    services.answer(discussion, ["9%"])
    services.resume(discussion, on_server=False)
    run(discussion)
    assert "They answered: 9%" in calls(loopback, "opening")[0].prompt
    assert len(calls(loopback, "frame")) == 1
