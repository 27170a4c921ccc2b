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
SCAN = "q 612 0 0 792 0 0 cm /Scan Do Q"


def pdf(pages, annotations=(), font=""):
    """Each page is a list of lines, drawing operators, or None for a scan with no text.

    Operators may use the font /F and the picture /Scan. `annotations` go on every page.
    """
    has_scan = any(page is None or "/Scan" in page for page in pages)
    form = "/AcroForm << /Fields [] >>" if annotations else ""
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {form} >>",
        "<< /Type /Pages /Count {} /Kids [{}] >>".format(
            len(pages), " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
        ),
        f"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {font} >>",
        _stream(
            "x" * 640_000 if has_scan else "x",
            "/Type /XObject /Subtype /Image /ColorSpace /DeviceGray /BitsPerComponent 8 "
            + ("/Width 800 /Height 800" if has_scan else "/Width 1 /Height 1"),
        ),
    ]
    for lines in pages:
        if lines is None:
            content = SCAN
        elif isinstance(lines, str):
            content = lines
        else:
            shown = " ".join(f"({line}) Tj T*" for line in lines)
            content = f"BT /F 10 Tf 14 TL 60 720 Td {shown} ET"
        objects.append(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] "
            "/Resources << /Font << /F 3 0 R >> /XObject << /Scan 4 0 R >> >> "
            f"/Annots [{' '.join(annotations)}] /Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(_stream(content))
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode("latin-1")


def drawn(text, x, y, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET "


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
    return word(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>")


def word(body, files=None, **parts):
    """Each keyword is a kind of part, such as `comments`, with the XML inside its root."""
    space = f'xmlns:w="{OPENXML}/wordprocessingml/2006/main"'
    return _office(
        "word/document.xml",
        "wordprocessingml.document",
        f"<w:document {space}><w:body>{body}</w:body></w:document>",
        {
            "word/_rels/document.xml.rels": _relationships([(k, f"{k}.xml") for k in parts]),
            **{f"word/{k}.xml": f"<w:{k} {space}>{xml}</w:{k}>" for k, xml in parts.items()},
            **(files or {}),
        },
    )


def xlsx(rows):
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'.format
    return workbook("".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows))


def workbook(rows, *, comments="", settings=""):
    """One sheet, Costs, from the XML of its rows. Style 1 is a percentage, and 2 a date."""
    main = f'xmlns="{OPENXML}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    styles = "".join(f'<xf numFmtId="{number}"/>' for number in (0, 9, 14))
    return _office(
        "xl/workbook.xml",
        "spreadsheetml.sheet",
        f'<workbook {main}><sheets><sheet name="Costs" sheetId="1" r:id="r1"/></sheets>'
        f"{settings}</workbook>",
        {
            "xl/_rels/workbook.xml.rels": _relationships(
                [("worksheet", "sheet.xml"), ("styles", "styles.xml")]
            ),
            "xl/sheet.xml": f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>",
            "xl/styles.xml": f"<styleSheet {main}><cellXfs>{styles}</cellXfs></styleSheet>",
            "xl/_rels/sheet.xml.rels": _relationships([("comments", "comments.xml")]),
            "xl/comments.xml": f"<comments {main}><authors><author>Ann</author></authors>"
            f"<commentList>{comments}</commentList></comments>",
        },
    )


def pptx(*texts, scan=None):
    """A slide for each text, or each XML run. `scan` is a PNG for the last."""
    main = (
        f'xmlns="{OPENXML}/presentationml/2006/main" xmlns:r="{RELATION}" '
        f'xmlns:a="{OPENXML}/drawingml/2006/main"'
    )
    numbers = range(1, len(texts) + 1)
    parts = {
        "ppt/_rels/presentation.xml.rels": _relationships([("slide", f"{n}.xml") for n in numbers])
    }
    for number, text in zip(numbers, texts, strict=True):
        run = text if text.startswith("<") else f"<a:r><a:t>{text}</a:t></a:r>"
        shape = f"<sp><txBody><a:p>{run}</a:p></txBody></sp>"
        parts[f"ppt/{number}.xml"] = f"<sld {main}><cSld><spTree>{shape}</spTree></cSld></sld>"
    if scan:
        parts[f"ppt/_rels/{len(texts)}.xml.rels"] = _relationships([("image", "media/a.png")])
        parts["ppt/media/a.png"] = scan
    listed = "".join(f'<sldId id="{255 + number}" r:id="r{number}"/>' for number in numbers)
    return _office(
        "ppt/presentation.xml",
        "presentationml.presentation",
        f"<presentation {main}><sldIdLst>{listed}</sldIdLst></presentation>",
        parts,
    )


def opendocument(kind, body, styles=""):
    """`kind` is text, spreadsheet or presentation."""
    odf = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{n}="{odf}:{n}:1.0"' for n in ("office", "text", "table", "style"))
    return archive(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": f'<manifest xmlns="{odf}:manifest:1.0"/>',
            "content.xml": f'<office:document-content {spaces} xmlns:draw="{odf}:drawing:1.0">'
            f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>"
            f"<office:{kind}>{body}</office:{kind}></office:body></office:document-content>",
        }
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


def _relationships(targets):
    links = "".join(
        f'<Relationship Id="r{number}" Type="{RELATION}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{OPENXML}/package/2006/relationships">{links}</Relationships>'


def _office(main, kind, content, others=None):
    types = (
        f'<Types xmlns="{OPENXML}/package/2006/content-types"><Override PartName="/{main}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.{kind}.main+xml"/></Types>'
    )
    root = _relationships([("officeDocument", main)])
    return archive(
        {"[Content_Types].xml": types, "_rels/.rels": root, main: content, **(others or {})}
    )
