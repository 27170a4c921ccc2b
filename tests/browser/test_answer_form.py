import pytest

from tests.browser.forms import FormCase, FormChecks
from tests.discussions.deciding import ASKING, council

STOP_AT_THE_QUESTIONS = """
from councillib.owner import site_owner
from discussions import services
from tests.discussions.deciding import TOPIC
from tests.discussions.driving import propose, run
asked = propose(site_owner(), TOPIC, mode="decide", ask_first=True)
run(asked, when_turn=lambda turn: turn.kind == "answers", then=lambda: services.stop(asked))
print(asked.pk)
"""


@pytest.fixture(autouse=True)
def _the_chair_asks(loopback):
    loopback.script = council(frame=ASKING)


class TestAnswerForm(FormChecks):
    cases = [
        FormCase(
            "answer",
            "/d/{id}/",
            "Save for the resume",
            "Stopped",
            "SELECT count(*) FROM discussions_discussion WHERE id = '{id}' AND reply ->> 'done'",
            fields={"Do contracts fix the price?": "{n}"},
            prepare=lambda site, n: {"id": site.shell(STOP_AT_THE_QUESTIONS).strip()},
            posts_to="discussions:answer",
        )
    ]
