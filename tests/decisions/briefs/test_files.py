"""The PDF and the Word file, as readers that share no code with their writers find them."""

import io
import zipfile
from dataclasses import asdict
from datetime import date

import anydoc
import pypdfium2
import pytest
from lxml import etree

from councillib.errors import CouncilError
from decisions.briefs import parts, pdf, word
from decisions.briefs.typesetter import typeset

W = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
SCRIPTS = ["نرفع", "שלום", "你好世界", "こんにちは", "안녕", "कमल", "สวน", "Привет", "👍"]
MARKUP = [
    '#read("/x") #import "@preview/a:0.1.0" $x$ *b* _c_ <d> @e // f ] \\',
    '</w:t><w:fldSimple w:instr="PAGE"/> &amp; <!-- ]]>',
]


def sheet(*lines, title="A title"):
    written = [parts.part("title", title), parts.part("reasons", "\n".join(lines))]
    return parts.sheet(written, date(2031, 3, 1))


def first_page(sheet):
    return pypdfium2.PdfDocument(pdf.render(sheet).data)[0].get_textpage()


def word_xml(sheet):
    return etree.fromstring(
        zipfile.ZipFile(io.BytesIO(word.render(sheet))).read("word/document.xml")
    )


def test_the_pdf_holds_every_script_with_the_fonts_that_were_installed_with_council():
    result, data = typeset(asdict(sheet(*SCRIPTS, "1️⃣ 👩‍👩‍👧 ≤ → ₹")), system_fonts=False)
    assert result == {"pages": 1}
    text = pypdfium2.PdfDocument(data)[0].get_textpage().get_text_range()
    assert [each for each in SCRIPTS if each not in text] == []


def test_a_right_to_left_line_starts_on_the_right():
    page = first_page(sheet("A line of English that is longer.", "שלום"))
    index, _ = page.search("ש").get_next()
    assert page.get_charbox(index)[0] > 500


def test_markup_stays_text_in_the_pdf():
    text = first_page(sheet(*MARKUP, title=MARKUP[0])).get_text_range()
    assert [each for each in MARKUP if each not in text] == []


def test_a_word_wider_than_the_page_is_broken():
    page = first_page(sheet("W" * 300))
    assert max(page.get_charbox(at)[2] for at in range(page.count_chars())) < 560


def test_a_paragraph_may_change_script_hundreds_of_times():
    assert pdf.render(sheet("我 a，" * 600)).pages == 1


def test_a_character_that_no_font_has_is_refused_with_a_remedy():
    with pytest.raises(CouncilError, match=r"no font for a character .*U\+50000.*Word file"):
        pdf.render(sheet("a \U00050000"))


def test_the_refusal_names_the_script():
    assert "no font for Tibetan script" in pdf._no_font("བ")


def test_a_typesetter_that_runs_too_long_is_ended(monkeypatch):
    monkeypatch.setattr(pdf, "SECONDS", 0.001)
    with pytest.raises(CouncilError, match="could not be made"):
        pdf.render(sheet("Slow."))


def test_the_word_file_holds_every_script():
    text = anydoc.to_markdown_bytes(word.render(sheet(*SCRIPTS)))
    assert [each for each in SCRIPTS if each not in text] == []


def test_markup_and_what_xml_forbids_cannot_break_the_word_file():
    xml = word_xml(sheet(*MARKUP, "a\x00\x1b\ufffe\ud800b"))
    assert xml.xpath("//w:t/text()", namespaces=W)[-3:] == [*MARKUP, "ab"]


def test_word_is_told_the_direction_of_each_paragraph_and_run():
    xml = word_xml(sheet("AWS أرخص بكثير هذا العام.", "We said שלום עולם, twice."))
    assert xml.xpath("//w:p[w:pPr/w:bidi]//w:t/text()", namespaces=W)[0] == "AWS"
    runs = xml.xpath("//w:r[w:rPr/w:rtl]/w:t/text()", namespaces=W)
    assert runs == [" أرخص بكثير هذا العام.", "שלום עולם"]
