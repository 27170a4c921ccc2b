import pytest

from councillib.documents.places import page_lines
from tests.councillib.documents.reading import names_in, read, text_of
from tests.documents import SENTENCE, epub, opendocument, picture, pptx, word


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


RAISED = '<w:vertAlign w:val="superscript"/>'
POWERS = {
    "a.docx": word(f"<w:p>{run('10')}{run('6', RAISED)}</w:p>"),
    "styled.docx": word(
        "<w:p>" + run("10") + run("6", '<w:rStyle w:val="Up"/>') + "</w:p>",
        styles=f'<w:style w:styleId="Up"><w:rPr>{RAISED}</w:rPr></w:style>',
    ),
    "moved.docx": word("<w:p>" + run("10") + run("6", '<w:position w:val="8"/>') + "</w:p>"),
    "moved.rtf": rb"{\rtf1 10{\up8\fs19 6} units}",
    "a.pptx": pptx('<a:r><a:t>10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>6</a:t></a:r>'),
    "a.odt": opendocument(
        "text",
        '<text:p>10<text:span text:style-name="Up">6</text:span></text:p>',
        '<style:style style:name="Up"><style:text-properties style:text-position="super 58%"/>'
        "</style:style>",
    ),
    "a.rtf": rb"{\rtf1 10{\super\f0 6} units}",
    "a.epub": epub("10<sup>6</sup>"),
    "a.html": b"<html><p>10<sup>6</sup>",
}


@pytest.mark.parametrize("name", POWERS)
def test_a_power_is_kept_apart(name):
    assert "10⁶" in text_of(name, POWERS[name])


def test_word_keeps_comments_changes_and_headers():
    body = (
        f'<w:p>{run("Rent is 12*75")}<w:r><w:commentReference w:id="1"/></w:r>'
        f"<w:del><w:r><w:delText>a month</w:delText></w:r></w:del>"
        f"<w:ins>{run('a week')}</w:ins></w:p>"
    )
    comment = f'<w:comment w:id="1" w:author="Ann"><w:p>{run("We agreed 700.")}</w:p></w:comment>'
    text = text_of("a.docx", word(body, comments=comment, header=f"<w:p>{run('Draft')}</w:p>"))
    assert text == (
        "Rent is 12*75 [Comment by Ann: We agreed 700.][Deleted: a month][Inserted: a week]\n\n"
        "[Header: Draft]\n"
    )


def test_clauses_numbered_by_their_style_keep_their_numbers():
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="H{n}"><w:name w:val="heading {n + 1}"/><w:pPr>'
        f'<w:numPr><w:ilvl w:val="{n}"/><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        for n in (0, 1)
    )
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="decimal"/>'
        f'<w:lvlText w:val="{label}"/></w:lvl>'
        for n, label in enumerate(["%1.", "%1.%2."])
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="H{n}"/></w:pPr>{run(title)}</w:p>'
        for n, title in enumerate(["Terms", "Rent"])
    )
    assert "1.1. Rent" in text_of("a.docx", word(body, styles=styles, numbering=numbering))


def test_a_picture_among_text_is_named():
    reading = read("a.docx", word(f"<w:p>{run(SENTENCE)}</w:p>", {"word/media/a.png": picture()}))
    assert reading.notices == ["a.docx has 1 picture, which went unread."]


def test_a_scan_pasted_into_word_is_an_image():
    reading = read("a.docx", word("<w:p/>", {"word/media/a.png": picture((600, 800))}))
    assert names_in(reading) == ["a.docx picture 1"]


def test_slides_are_pages_and_a_pictorial_one_is_an_image():
    deck, image = read("a.pptx", pptx("One", "", "Three", scan=picture((800, 600)))).sources
    assert [page_lines(deck, page) for page in (1, 2, 3)] == [(1, 2), (3, 3), (4, 6)]
    assert image.name == "a.pptx page 3"


def test_a_comment_in_opendocument_is_set_apart():
    body = "<text:p>900<office:annotation><text:p>700</text:p></office:annotation></text:p>"
    assert text_of("a.odt", opendocument("text", body)) == "900 [Comment: 700]\n"


def test_a_whole_line_that_was_moved_up_is_no_power():
    moved = '<w:position w:val="8"/>'
    assert text_of("a.docx", word(f"<w:p>{run('10', moved)}{run('6', moved)}</w:p>")) == "106\n"
