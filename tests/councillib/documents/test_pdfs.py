import pytest

from councillib.documents import limits
from councillib.documents.converters.pdf_direction import in_reading_order
from councillib.documents.converters.pdf_words import Piece
from councillib.documents.files import read_uploads
from councillib.documents.places import page_lines, place_of
from tests.councillib.documents.reading import names_in, read, text_of
from tests.documents import SCAN, SENTENCE, drawn, pdf, picture


def lines_of(*arguments, **options):
    return text_of("a.pdf", pdf(*arguments, **options)).splitlines()[1:]


def shifted(before, figure, rise, after=""):
    small = f"/F 7 Tf {rise} Ts ({figure}) Tj /F 10 Tf 0 Ts"
    return f"BT /F 10 Tf 60 700 Td ({before}) Tj {small} ({after}) Tj ET"


@pytest.mark.parametrize(
    ("page", "line"),
    [
        (shifted("A dose of 10", "6", 4, " units"), "A dose of 10⁶ units"),
        (shifted("5,000", "1", 4, ", or so"), "5,000¹, or so"),
        (shifted("H", "2", -2, "O"), "H₂O"),
        ("0 1 -1 0 792 0 cm " + shifted("10", "-3", 4), "10⁻³"),
    ],
    ids=["power", "note", "formula", "turned"],
)
def test_raised_and_lowered_figures_are_kept_apart(page, line):
    assert lines_of([page]) == [line]


@pytest.mark.parametrize(("x", "heading"), [(300, "Paid out"), (400, "Paid in")])
@pytest.mark.parametrize("by_column", [False, True])
def test_a_figure_stands_under_its_heading(x, heading, by_column):
    cells = [("Item", 60, 700), ("Paid out", 300, 700), ("Paid in", 400, 700)]
    cells += [("Rent", 60, 680), ("900.00", x, 680)]
    cells.sort(key=lambda cell: cell[1] if by_column else 0)
    head, row = lines_of(["".join(drawn(*cell) for cell in cells)])
    assert row.index("900.00") == head.index(heading)


def test_columns_of_prose_are_read_one_after_the_other():
    columns = [("Left " + SENTENCE[:30], 60), ("Right " + SENTENCE[:30], 320)]
    page = "".join(drawn(text, x, y) for text, x in columns for y in (700, 688, 676))
    assert [line.split()[0] for line in lines_of([page])] == ["Left"] * 3 + ["Right"] * 3


def test_a_word_broken_across_lines_is_whole():
    assert lines_of([["the har-", "bour dues"]]) == ["the harbour dues"]


def test_a_form_has_its_entries_and_a_page_its_comments():
    added = [
        "<< /Subtype /Widget /FT /Tx /T (f1) /V (4250) /Rect [120 696 200 710] >>",
        "<< /Subtype /Text /T (Ann) /Contents (We agreed 700.) /Rect [0 0 9 9] >>",
    ]
    entry, comment = lines_of([drawn("Rent", 60, 700)], added)
    assert entry.split() == ["Rent", "[4250]"]
    assert comment == "[Comment by Ann: We agreed 700.]"


def test_hebrew_is_read_from_the_right():
    font = "/Encoding << /Differences [97 /afii57689 /afii57676 /afii57669 /afii57677] >>"
    assert lines_of([drawn("2024 dcba", 60, 700)], font=font) == ["שלום 2024"]


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (["Python", " ", *"مع"[::-1], " ", *"مرحبا"[::-1]], "مرحبا مع Python"),
        (["(", *"عام"[::-1], ")", " ", "20", " ", "10"], "10 20 (عام)"),
        (["They", " ", "said", " ", *"سلام"[::-1], " ", "twice"], "They said سلام twice"),
    ],
)
def test_placed_letters_are_put_in_reading_order(shown, text):
    pieces = [Piece(part, x, 0, x + 1, 2) for x, part in enumerate(shown) if part != " "]
    assert in_reading_order(pieces, False) == text


def test_a_scanned_page_is_an_image_even_with_a_stamped_line():
    reading = read("plan.pdf", pdf([["Words"], [], f"{SCAN} {drawn('RECEIVED', 60, 20)}"]))
    document, page = reading.sources
    assert (page.name, page.kind) == ("plan.pdf page 3", "image")
    assert document.text.endswith("[Page 2]\n[Page 3]\n[Scanned or pictorial page]\nRECEIVED\n")


def test_pages_past_the_limit_of_images_are_named(monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGES", 2)
    reading = read_uploads([("scan.pdf", pdf([None] * 4)), ("photo.png", picture())])
    assert names_in(reading) == ["scan.pdf", "scan.pdf page 1", "photo.png"]
    assert "which were not sent: 2-4." in reading.notices[0]


def test_a_picture_among_text_is_named():
    [notice] = read(
        "a.pdf", pdf([["A"], f"q 99 0 0 99 0 0 cm /Scan Do Q {drawn('B', 9, 700)}"])
    ).notices
    assert notice.endswith("not read, on these pages: 2.")


def test_pages_have_lines_and_cannot_be_forged():
    [source] = read("a.pdf", pdf([["One", "[Page 9]"], ["Two"]])).sources
    assert [page_lines(source, page) for page in (1, 2, 9)] == [(1, 3), (4, 5), None]
    assert [place_of(source, line) for line in (3, 4)] == ["page 1", "page 2"]


def test_a_watermark_stays_out_of_the_rows():
    across = "BT /F 20 Tf .7 .7 -.7 .7 200 695 Tm (2 COPIES) Tj ET"
    assert lines_of([drawn("Rent", 60, 700) + across]) == ["Rent", "[Across the page: 2 COPIES]"]


def test_a_figure_stands_under_its_heading_when_headings_are_close():
    cells = [("Item", 60, 700), ("Paid out", 90, 700), ("Paid in", 135, 700), ("Left", 174, 700)]
    head, row = lines_of(["".join(drawn(*c) for c in [*cells, ("A", 60, 680), ("9", 174, 680)])])
    assert row.index("9") == head.index("Left")


def test_the_lines_of_a_tall_cell_keep_their_order():
    cells = [("Links", 60, 688), ("Alpha", 200, 700), ("Beta", 200, 688)]
    assert " ".join(lines_of(["".join(drawn(*c) for c in cells)])).split() == [
        "Alpha",
        "Links",
        "Beta",
    ]
