"""Prose, answers, tables and documents of any size, made from a seed."""

import io
import json
from email.message import EmailMessage
from itertools import accumulate
from random import Random

from PIL import Image

from tests import documents

FOREIGN = ("цена растёт", "价格上涨", "ارتفاع السعر", "कीमत बढ़ी", "Łódź")


class Inputs:
    def __init__(self, seed):
        self.dice = dice = Random(seed)
        self._words = documents.WORDS + [
            "".join(dice.choice("bcdfghklmnprstvw") + dice.choice("aeiou") for _ in range(length))
            for length in dice.choices((2, 3, 4), k=5_000)
        ]
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def words(self, count):
        return " ".join(self.dice.choices(self._words, cum_weights=self._weights, k=count))

    def lines(self, count, words=14):
        return [f"{self.words(words).capitalize()}." for _ in range(count)]

    def prose(self, sentences):
        """Ends in another script."""
        return " ".join([*self.lines(sentences), self.dice.choice(FOREIGN)])

    def answer(self, sections, source):
        """About 150 words a section, in each kind of Markdown, citing the lines of `notes.md`."""
        parts = []
        for _ in range(sections):
            at, figure = self.dice.randrange(len(source)), self.dice.randrange(999)
            parts += [
                f"## {self.words(3)}",
                f"**{self.words(2)}** {self.prose(4)} So 12*{figure}*52, or $x^2 + {figure}$.",
                f'`notes.md:{at + 1}` says "{source[at]}" See https://example.com/{figure}.',
                f'Someone wrote "{self.words(9)}" too.',
                "\n".join(f"- *{self.words(1)}* {self.words(8)}" for _ in range(3)),
                "| Option | Cost |\n|---|--:|" + f"\n| {self.words(2)} | {figure} |" * 4,
                f"```python\ndef step(risk):\n    return risk * {figure}  # {self.words(4)}\n```",
            ]
        return "\n\n".join(parts)

    def table(self, count):
        dice = self.dice
        return [("region", "day", "amount", "units", "note")] + [
            (
                dice.choice(self._words[:12]),
                f"2025-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}",
                round(dice.uniform(1, 9_000), 2),
                dice.randint(1, 99),
                self.words(3),
            )
            for _ in range(count)
        ]

    def csv(self, rows):
        """As a German spreadsheet saves it."""
        lines = (";".join(map(str, row)).replace(".", ",") for row in self.table(rows))
        return "\n".join(["Orders of the year", "", *lines])

    def xlsx(self, rows):
        def cell(value):
            if isinstance(value, str):
                return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
            return f"<c><v>{value}</v></c>"

        return documents.workbook(
            "".join(f"<row>{''.join(map(cell, row))}</row>" for row in self.table(rows))
        )

    def pdf(self, pages):
        return documents.pdf([self.lines(45) for _ in range(pages)])

    def docx(self, pages):
        paragraph = "<w:p><w:r><w:t>{}</w:t></w:r></w:p>"
        table = ("<w:tbl>{}</w:tbl>", "<w:tr>{}</w:tr>", f"<w:tc>{paragraph}</w:tc>")
        return documents.word(self._pages(pages, paragraph, *table))

    def odt(self, pages):
        paragraph = "<text:p>{}</text:p>"
        table = [f"<table:{name}>{{}}</table:{name}>" for name in ("table", "table-row")]
        cell = f"<table:table-cell>{paragraph}</table:table-cell>"
        return documents.opendocument("text", self._pages(pages, paragraph, *table, cell))

    def html(self, pages):
        body = self._pages(pages, "<p>{}</p>", "<table>{}</table>", "<tr>{}</tr>", "<td>{}</td>")
        return documents.web_page(f"Summary.</p>{body}<p>End.")

    def epub(self, pages):
        return documents.epub("</p><p>".join(self.lines(6 * pages, 70)))

    def pptx(self, slides):
        return documents.pptx(*self.lines(slides, 50))

    def eml(self, attachments):
        mail = EmailMessage()
        mail["Subject"], mail["From"] = self.words(4), "member@example.com"
        mail.set_content("\n".join(self.lines(20 * attachments)))
        for number in range(attachments):
            mail.add_attachment(self.docx(2), "application", "msword", filename=f"{number}.docx")
        return bytes(mail)

    def ipynb(self, cells):
        output = {"output_type": "stream", "name": "stdout"}
        listed = [
            {"cell_type": "code", "metadata": {}, "source": line, "execution_count": 1}
            | {"outputs": [output | {"text": "\n".join(self.lines(5))}]}
            for line in self.lines(cells)
        ]
        return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": listed})

    def zip(self, files):
        return documents.archive({f"{n}.md": "\n".join(self.lines(40)) for n in range(files)})

    def jpg(self, megapixels):
        side, saved = int(1_000 * megapixels**0.5), io.BytesIO()
        noise = Image.frombytes("RGB", (100, 100), self.dice.randbytes(30_000))
        noise.resize((side, side)).save(saved, "JPEG")
        return saved.getvalue()

    def about(self, name, lines):
        head = f"name: {name}\ndescription: {self.words(8)}\nbackend: default"
        return "\n".join(["---", head, "---", *self.lines(lines), ""])

    def _pages(self, count, paragraph, table, row, cell):
        """Each has six paragraphs and a small table."""
        parts = []
        for _ in range(count):
            rows = (row.format("".join(map(cell.format, each))) for each in self.table(4))
            parts += [*map(paragraph.format, self.lines(6, 60)), table.format("".join(rows))]
        return "".join(parts)
