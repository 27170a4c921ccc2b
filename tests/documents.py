"""Documents made on the spot, for tests and benchmarks."""

import io
import random
import zipfile

from PIL import Image

SENTENCE = (
    "the council weighs each option against its cost and risk before anyone commits budget to a "
    "plan that customers may never notice while suppliers raise prices every quarter"
)
WORDS = SENTENCE.split()
OPENXML = "http://schemas.openxmlformats.org"
RELATION = f"{OPENXML}/officeDocument/2006/relationships"


def pdf(pages):
    """Each page is a list of lines, or None for a picture with no text, as a scanner makes."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Count {} /Kids [{}] >>".format(
            len(pages), " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
        ),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        _stream(
            "x" * 640_000 if None in pages else "x",
            "/Type /XObject /Subtype /Image /ColorSpace /DeviceGray /BitsPerComponent 8 "
            + ("/Width 800 /Height 800" if None in pages else "/Width 1 /Height 1"),
        ),
    ]
    for lines in pages:
        if lines is None:
            resources, content = "/XObject << /Scan 4 0 R >>", "q 612 0 0 792 0 0 cm /Scan Do Q"
        else:
            shown = " ".join(f"({line}) Tj T*" for line in lines)
            resources, content = "/Font << /F 3 0 R >>", f"BT /F 10 Tf 14 TL 60 720 Td {shown} ET"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources << {resources} >> "
            f"/Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(_stream(content))
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode("latin-1")


def long_pdf(pages=500):
    """Full pages of prose. Halfway down page N it says "The figure for sheet N is N*7 units"."""
    chance = random.Random(0)

    def prose():
        return [" ".join(chance.choices(WORDS, k=14)) for _ in range(22)]

    return pdf(
        [
            [*prose(), f"The figure for sheet {number} is {number * 7} units", *prose()]
            for number in range(1, pages + 1)
        ]
    )


def docx(text):
    return _office(
        "word/document.xml",
        "wordprocessingml.document",
        f'<document xmlns="{OPENXML}/wordprocessingml/2006/main">'
        f"<body><p><r><t>{text}</t></r></p></body></document>",
    )


def xlsx(rows):
    main = f'xmlns="{OPENXML}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'.format
    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    return _office(
        "xl/workbook.xml",
        "spreadsheetml.sheet",
        f'<workbook {main}><sheets><sheet name="Costs" sheetId="1" r:id="r1"/></sheets></workbook>',
        {
            "xl/_rels/workbook.xml.rels": _relationship("worksheet", "sheet.xml"),
            "xl/sheet.xml": f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>",
        },
    )


def pptx(text):
    main = (
        f'xmlns="{OPENXML}/presentationml/2006/main" xmlns:r="{RELATION}" '
        f'xmlns:a="{OPENXML}/drawingml/2006/main"'
    )
    shape = f"<sp><txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></txBody></sp>"
    return _office(
        "ppt/presentation.xml",
        "presentationml.presentation",
        f'<presentation {main}><sldIdLst><sldId id="256" r:id="r1"/></sldIdLst></presentation>',
        {
            "ppt/_rels/presentation.xml.rels": _relationship("slide", "slide.xml"),
            "ppt/slide.xml": f"<sld {main}><cSld><spTree>{shape}</spTree></cSld></sld>",
        },
    )


def epub(text):
    return archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": (
                '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
                '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>'
            ),
            "book.opf": (
                '<package xmlns="http://www.idpf.org/2007/opf"><manifest>'
                '<item id="one" href="one.xhtml" media-type="application/xhtml+xml"/></manifest>'
                '<spine><itemref idref="one"/></spine></package>'
            ),
            "one.xhtml": (
                f'<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{text}</p></body></html>'
            ),
        }
    )


def picture(size=(40, 30), kind="PNG", mode="RGB", color="teal", **options):
    saved = io.BytesIO()
    Image.new(mode, size, color).save(saved, kind, **options)
    return saved.getvalue()


def web_page(text):
    return (
        "<!doctype html><html><head><title>Harbour report</title><script>track()</script></head>"
        '<body><nav><a href="/">Sign in</a></nav><article><h1>Harbour report</h1>'
        f"<p>{text}</p><p>{' '.join(WORDS * 3)}.</p></article></body></html>"
    )


def archive(parts):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in parts.items():
            zipped.writestr(name, content)
    return saved.getvalue()


def _stream(content, entries=""):
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


def _relationship(kind, target):
    return (
        f'<Relationships xmlns="{OPENXML}/package/2006/relationships">'
        f'<Relationship Id="r1" Type="{RELATION}/{kind}" Target="{target}"/></Relationships>'
    )


def _office(main, kind, content, others=None):
    types = (
        f'<Types xmlns="{OPENXML}/package/2006/content-types"><Override PartName="/{main}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.{kind}.main+xml"/></Types>'
    )
    root = _relationship("officeDocument", main)
    return archive(
        {"[Content_Types].xml": types, "_rels/.rels": root, main: content, **(others or {})}
    )
