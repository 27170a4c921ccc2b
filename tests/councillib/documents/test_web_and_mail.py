import json
from email.message import EmailMessage

from tests.councillib.documents.reading import names_in, read, text_of
from tests.documents import archive, docx, picture


def test_a_table_keeps_its_lists_and_its_columns():
    page = (
        '<html><table><tr><th rowspan="2">Ports<th>Links<tr><td><ul><li><a href="/a">Hull</a>'
        '<li><a href="/b">Leith</a></ul></table>'
    )
    assert text_of("a.html", page.encode()).splitlines()[-1] == "|  | Hull<br>Leith |"


def test_a_web_form_has_its_entries():
    page = b'<html><form>Rent <input value="4250"><input type="password" value="x"></form>'
    assert text_of("a.html", page) == "Rent [4250]\n"


def test_a_message_has_its_text_and_its_attachments():
    message = EmailMessage()
    message["Subject"] = "Łódź"
    message.set_content("See the lease.", cte="base64")
    message.add_attachment(docx("Rent is 900"), "application", "msword", filename="lease.docx")
    message.add_attachment(picture(), "image", "png", filename="door.png")
    message.add_attachment("A=1", filename=".env")
    reading = read("a.eml", message.as_bytes())
    assert names_in(reading) == ["a.eml", "a.eml/lease.docx", "a.eml/door.png"]
    assert reading.sources[0].text == "Subject: Łódź\n\nSee the lease.\n"
    assert reading.notices == ["Left out what may hold keys or passwords: a.eml/.env."]


def test_a_notebook_has_its_results_and_names_its_plots():
    outputs = [{"text": ["42\n"]}, {"data": {"image/png": "iVBORw0KGgo" * 99}}]
    cells = [{"cell_type": "code", "source": ["plot()"], "outputs": outputs}]
    reading = read("a.ipynb", json.dumps({"cells": cells}).encode())
    assert reading.sources[0].text == "[Cell 1: code]\nplot()\n[Output]\n42\n"
    assert reading.notices[0].endswith("in these cells: 1.")


def test_an_archive_is_read_as_a_folder_is():
    files = ["a.txt", ".git/config", ".ssh/config", "node_modules/b.js", "cut.pdf"]
    reading = read("a.zip", archive(dict.fromkeys(files, "text")))
    assert names_in(reading) == ["a.zip/a.txt"]
    assert len(reading.notices) == 3


def test_what_a_browser_shows_of_a_careless_page_is_read():
    page = b"<html><body>" + b"<div>" * 200 + b"deep</body></html><p>after"
    assert text_of("a.html", page).split() == ["deep", "after"]


def test_a_page_is_read_in_the_encoding_that_it_declares():
    page = '<html><meta charset="iso-8859-2"><p>Łódź śnieg'.encode("iso-8859-2")
    assert text_of("a.html", page) == "Łódź śnieg\n"
