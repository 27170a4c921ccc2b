import json
from base64 import b64decode

import pytest

from discussions.transcript.document import document
from tests.discussions.exports import samples

pytestmark = pytest.mark.django_db


def test_a_verdict_holds_everything_in_five_queries(django_assert_num_queries):
    discussion = samples.verdict()
    with django_assert_num_queries(5):
        whole = document(discussion, None)
    assert [turn["councilorId"] for turn in whole["turns"]] == [
        *("scholar", "logician", "contrarian", "__user__", "logician", "contrarian")
    ]
    assert [call["kind"] for call in whole["proceedings"]] == [
        "triage",
        "conclusion",
        "position_map",
    ]
    assert len(whole["councilors"]) == 4
    assert whole["councilors"][3]["standsInFor"] == "google/gemini-flash-latest"
    assert whole["summary"] == samples.VERDICT
    assert whole["verdict"]["confidence"] == "Medium"
    assert whole["verdict"]["misses"][0].startswith("The Contrarian: It states no disagreement")
    assert whole["positionMap"]["oneModel"]
    assert whole["totalTokenUsage"] == {"input": 800, "output": 400}
    assert whole["totalCost"] == 0.016
    assert b64decode(whole["infographics"][0]) == samples.png()
    assert samples.SECRET_PROMPT not in json.dumps(whole)


def test_unfinished_work_is_kept_but_does_not_count():
    whole = document(samples.troubled(), None)
    cut = whole["turns"][1]
    assert (cut["content"], cut["status"], cut["cost"]) == ("Half a thou", "failed", None)
    assert cut["error"] == "The stream was cut."
    assert "error" not in whole["turns"][0]
    assert whole["summary"] is None
    assert whole["roundSummaries"] == {"1": "Only one voice."}
    assert whole["positionMap"]["error"] == "No credit."
    assert (whole["totalCost"], whole["knownCost"]) == (None, 0.008)


def test_the_ranking_names_abstentions():
    ranking = document(samples.review(), None)["ranking"]
    assert [(each["place"], each["name"]) for each in ranking["standings"]] == [
        *((1, "The Critic"), (2, "The Strategist"), (2, "The Creative"))
    ]
    assert ranking["abstained"] == ["The Critic"]


def test_a_vote_that_was_stopped_has_no_ranking_yet():
    discussion = samples.review()
    discussion.turns.filter(kind="conclusion").delete()
    discussion.turns.filter(kind="ballot", seat__number=2).update(status="stopped")
    assert document(discussion, None)["ranking"] is None
