import io
import os
import threading
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from councillib.documents import limits
from councillib.documents.files import read_paths, read_uploads
from councillib.errors import CouncilError
from tests import documents

FACT = "The harbour dues rose in March"


def upload(name, data):
    [source] = read_uploads([(name, data)]).sources
    return source


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("report.PDF", documents.pdf([[FACT]])),
        ("download", documents.pdf([[FACT]])),
        ("report.docx", documents.docx(FACT)),
        ("template.dotx", documents.docx(FACT)),
        ("stdin", documents.docx(FACT)),
        ("statement.xls", f"<table><tr><td>{FACT}</td></tr></table>".encode()),
        ("export.xls", f"{FACT}\t5\n".encode()),
        ("report.pptx", documents.pptx(FACT)),
        ("report.xlsx", documents.xlsx([["Item", "Cost"], [FACT, "5"]])),
        ("report.epub", documents.epub(FACT)),
        ("report.html", documents.web_page(FACT).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_documents_become_text(name, data):
    source = upload(name, data)
    assert (source.name, source.kind, source.size) == (name, "file", len(data))
    assert FACT in source.text
    assert "<" not in source.text


def test_every_page_of_a_long_pdf_is_read():
    text = upload("long.pdf", documents.long_pdf()).text
    assert text.count("The figure for sheet") == 500
    assert "sheet 500 is 3500 units" in text.partition("[Page 500]")[2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, newline):
    text = "city;cost\nZürich;1,5\n北京;2\n"
    assert upload("costs.csv", text.replace("\n", newline).encode(encoding)).text == text


def test_control_characters_go_without_moving_lines():
    source = upload("log.txt", "one\x0c\ntwo\x1b[2J\u2028too\nthree\n".encode())
    assert (next(source.lines_from(3)), source.line_count) == ("three", 3)
    assert "\x1b" not in source.text


def test_a_log_with_colours_and_a_stray_null_is_text():
    assert upload("run.log", b"\x1b[1;32mstarted\x1b[0m\n\0done\n").text == "started\ndone\n"


def test_a_template_keeps_its_markup():
    assert upload("base.html", b"<html>{% block body %}").text == "<html>{% block body %}"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("cut.pdf", documents.pdf([[FACT]])[:60], "is damaged"),
        ("cut.docx", documents.docx(FACT)[:60], "is damaged"),
        ("cut.png", documents.picture()[:45], "is damaged"),
        ("blank.txt", b" \n", "is empty"),
        ("blank.pdf", b"", "is empty"),
        ("program", b"\x7fELF\0\0", "is not a kind of file"),
        (".env", b"PASSWORD=1", "may hold keys"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_named_file_that_cannot_be_read_is_an_error(name, data, cause):
    Path(name).write_bytes(data)
    with pytest.raises(CouncilError, match=f"{name} {cause}"):
        read_paths([Path(name)])


def test_a_missing_file_is_an_error():
    with pytest.raises(CouncilError, match="gone could not be opened: No such file"):
        read_paths([Path("gone")])


def test_a_photograph_is_turned_upright_scaled_down_and_stripped():
    exif = Image.Exif()
    exif[0x0112] = 6
    source = upload("photo.jpg", documents.picture((4000, 2000), "JPEG", exif=exif))
    sent = Image.open(io.BytesIO(source.image.data))
    assert (source.kind, source.image.media_type) == ("image", "image/jpeg")
    assert (sent.size, dict(sent.getexif())) == ((784, 1568), {})


def test_a_sixteen_bit_picture_keeps_its_shades():
    deep, saved = Image.new("I;16", (2, 1), 1_000), io.BytesIO()
    deep.putpixel((1, 0), 4_000)
    deep.save(saved, "PNG")
    sent = Image.open(io.BytesIO(upload("scan.png", saved.getvalue()).image.data))
    assert [sent.getpixel((x, 0))[0] // 10 for x in (0, 1)] == [6, 25]


def test_each_page_of_a_tiff_is_an_image():
    fax = documents.picture(kind="TIFF", save_all=True, append_images=[Image.new("L", (9, 9))])
    names = [source.name for source in read_uploads([("fax.tif", fax)]).sources]
    assert names == ["fax.tif", "fax.tif page 2"]


def test_a_regional_encoding_is_named():
    reading = read_uploads([("costs.csv", "city,cost\r\nŁódź,12\r\n".encode("cp1250"))])
    assert reading.sources[0].text == "city,cost\nŁódź,12\n"
    assert reading.sources[0].sheets == ()
    assert reading.notices[0].startswith("costs.csv was read as Windows-1250.")


def test_uploaded_files_are_read_from_the_start_and_left_open():
    file = SimpleUploadedFile("a.docx", documents.docx(FACT))
    file.read()
    assert upload(file.name, file).text == f"{FACT}\n"
    assert not file.closed


def test_a_pipe_is_read():
    os.mkfifo("63")
    threading.Thread(target=Path("63").write_text, args=[FACT], daemon=True).start()
    [source] = read_paths([Path("63")]).sources
    assert (source.name, source.text) == ("pipe", FACT)


def test_transparency_becomes_white():
    source = upload("logo.png", documents.picture(mode="RGBA", color=(0, 0, 0, 0)))
    assert Image.open(io.BytesIO(source.image.data)).getpixel((0, 0)) == (255, 255, 255)


def test_names_are_unique_relative_and_on_one_line():
    names = ["a.txt", "a.txt", "C:\\Users\\owner\\b.txt", "../../c\n\x1b.txt", "/srv/d.txt", ".."]
    reading = read_uploads([(name, f"text {n}".encode()) for n, name in enumerate(names)])
    expected = ["a.txt", "a-2.txt", "b.txt", "c .txt", "d.txt", "upload"]
    assert [source.name for source in reading.sources] == expected


@pytest.mark.parametrize(
    "limit", ["MAX_FILES", "MAX_FILE_BYTES", "MAX_UPLOAD_BYTES", "MAX_UPLOAD_TEXT", "MAX_IMAGES"]
)
def test_limits_are_enforced(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(CouncilError, match="than the limit"):
        read_uploads([("a.txt", b"text"), ("a.png", documents.picture())])


@pytest.mark.parametrize(
    ("limit", "value"), [("CONVERSION_SECONDS", 0), ("WORKING_MEMORY_BYTES", 60 * limits.MB)]
)
def test_a_conversion_is_capped(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(CouncilError, match="too large or complex"):
        upload("huge.png", documents.picture((6000, 6000), mode="1", color=0))


def test_keys_are_masked_without_moving_lines():
    body = "\n".join(["A" * 64] * 2)
    text = (
        f"key = 'sk-ant-{'Ab1' * 15}'\n-----BEGIN RSA PRIVATE KEY-----\n{body}\n"
        "-----END RSA PRIVATE KEY-----\nsk-telecom-announces-its-results-for-2026-today\n"
    )
    reading = read_uploads([("settings.py", text.encode())])
    lines = reading.sources[0].text.splitlines()
    assert lines[:4] == ["key = '[masked key]'", "[masked key]", "", ""]
    assert lines[5] == text.splitlines()[5]
    assert "masked" in reading.notices[0]
