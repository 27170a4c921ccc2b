import hashlib
import re
from base64 import b64encode
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from councillib.errors import CouncilError
from councilors.storage import avatars
from discussions.exports.files import render, write_files
from discussions.transcript.document import document
from discussions.transcript.position_map import position_map_svg
from tests.discussions.exports import samples
from tests.discussions.exports.elements import assert_inert, elements

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("format", ["md", "html"])
@pytest.mark.parametrize(
    ("sample", "in_order"),
    [
        (
            samples.verdict,
            [
                *("stood in for google/gemini-flash-latest", "Write each order", "Not verified"),
                *("same model", "Read shop/orders.py", "No source says this.", "ten times a day"),
            ],
        ),
        (samples.review, ["Keep the monolith.", "100%", "Abstained:", "Answer number 1."]),
        (
            samples.troubled,
            [
                *("The Critic in round 1 failed: The stream was cut.", "Not complete."),
                *("No credit.", "Half a thou", "Only one voice.", "plus calls of unknown price"),
            ],
        ),
    ],
)
def test_exports_tell_the_whole_story_with_the_conclusion_first(sample, in_order, format):
    text = render(sample(), None, format)
    assert re.search(".*".join(map(re.escape, in_order)), text, re.DOTALL)
    assert samples.SECRET_PROMPT not in text


def test_hostile_text_is_inert_in_every_place():
    discussion = samples.hostile()
    assert_inert(MarkdownIt("commonmark").enable("table").render(render(discussion, None, "md")))
    html = render(discussion, None, "html")
    assert_inert(html, allowed=["style"])
    assert html.count("</style>") == 1


def test_the_position_map_is_well_formed_and_cuts_long_labels():
    svg = ElementTree.fromstring(
        position_map_svg(document(samples.hostile(), None)["positionMap"], {})
    )
    labels = [text.text for text in svg.iterfind(".//{*}text")]
    assert "我" * 23 + "…" in labels
    assert max(map(len, labels)) <= 48


def test_html_opens_cited_lines_without_holding_the_source():
    html = render(samples.verdict(), None, "html")
    found = elements(html)
    links = {a["href"] for _, a in found if a.get("class") == "citation"}
    assert links == {f"#{a['id']}" for _, a in found if a.get("class") == "report-excerpt"} != set()
    assert '<li value="33" class="cited">    queue.append(order)</li>' in html
    assert "filler 50" not in html


def test_html_carries_its_pictures_and_a_policy_that_admits_its_styles():
    discussion = samples.verdict()
    discussion.seats.filter(number=2).update(avatar=avatars.store(samples.png("red")))
    discussion.seats.filter(number=3).update(avatar=f"{'0' * 64}.png")
    html = render(discussion, None, "html")
    assert_inert(html, allowed=["style", "img"])
    css = html.partition("<style>")[2].partition("</style>")[0]
    assert f"sha256-{b64encode(hashlib.sha256(css.encode()).digest()).decode()}" in html
    assert re.findall(r'portrait-(\d) { background: url\("data:image/png', css) == ["2"]
    assert b64encode(samples.png()).decode() in html


def test_files_never_overwrite(tmp_path):
    discussion = samples.verdict()
    first = write_files(discussion, None, tmp_path / "new", ["md", "json"])
    first[0].write_text("edited")
    second = write_files(discussion, None, tmp_path / "new", ["md", "json"])
    assert [path.suffix for path in second] == [".md", ".json", ".png"]
    assert first[0].read_text() == "edited"
    assert f"![Infographic]({second[2].name})" in second[0].read_text()
    assert second[2].read_bytes() == samples.png()


def test_a_name_taken_after_it_was_checked_is_left_alone(tmp_path, monkeypatch):
    discussion = samples.review()
    [taken] = write_files(discussion, None, tmp_path, ["json"])
    monkeypatch.setattr(Path, "glob", lambda *_: [])
    written = write_files(discussion, None, tmp_path, ["md", "json"])
    assert sorted(tmp_path.iterdir()) == sorted([taken, *written])
    assert len({path.stem for path in written} - {taken.stem}) == 1


def test_an_unwritable_folder_says_how_to_export_later(tmp_path):
    (tmp_path / "file").touch()
    discussion = samples.review()
    with pytest.raises(CouncilError, match=f"council history {discussion.pk} --output"):
        write_files(discussion, None, tmp_path / "file", ["md"])
