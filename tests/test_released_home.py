"""An upgrade loses nothing: today's code opens a home that the first release made."""

import json

from tests.councilors.helpers import SVG
from tests.released_home import API_KEY, unpack
from tests.site import Site

FINISHED = ["Debate", "Follow-up", "Freeform", "Review", "Verdict"]


def test_everything_in_a_released_home_is_found(home, loopback):
    unpack(home)
    site = Site(home, {"ANTHROPIC_BASE_URL": loopback.url})
    found = json.loads(site.shell("import tests.released_home.reading"))
    discussions = found.pop("discussions")
    assert found == {
        "users": [["owner", True], ["member", False], ["stranger", False]],
        "password": True,
        "token": "member",
        "key": API_KEY,
        "prompts": ["Doubt everything.", "Ask why."],
        "avatar": SVG.decode(),
        "visible": [["Debate", "Review"], []],
        "charged": FINISHED,
        "budget": 7,
        "search": [FINISHED, ["Debate"], ["Review"]],
        "resumed": "complete",
    }
    assert discussions.pop("Stopped")["status"] == "stopped"
    assert discussions.pop("Follow-up")["parent"] == "Freeform"
    spoken = {name: len(each["turns"]) for name, each in discussions.items()}
    assert spoken == {"Freeform": 3, "Debate": 6, "Verdict": 6, "Review": 3}
    for name, each in discussions.items():
        assert (each["mode"], each["status"]) == (name.lower(), "complete")
        assert each["sources"] == ["Die Brücke wird im Mai eröffnet.\n"]
        assert all(text in export for text in each["turns"] for export in each["exports"])
