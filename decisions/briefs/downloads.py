"""A brief as a file, for a view that has already checked who is asking."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from decisions.briefs import pdf
from decisions.briefs.parts import Sheet

MEDIA_TYPES = {
    "pdf": "application/pdf",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}


def as_download(sheet: Sheet, format: str) -> HttpResponse:
    if format == "pdf":
        data = pdf.render(sheet).data
    else:
        # python-docx is slow to import, and most processes never need it.
        from decisions.briefs import word

        data = word.render(sheet)
    stem = f"brief-{slugify(sheet.title.text, allow_unicode=True)[:60]}".rstrip("-")
    headers = {
        "Content-Disposition": content_disposition_header(True, f"{stem}.{format}"),
        "Cache-Control": "no-store",
    }
    return HttpResponse(data, content_type=MEDIA_TYPES[format], headers=headers)
