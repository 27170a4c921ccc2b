from django.contrib.auth.models import User
from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from discussions.exports import files
from discussions.models import Discussion


def as_download(discussion: Discussion, reader: User | None, format: str) -> HttpResponse:
    """For a view that has already checked who is asking."""
    if format not in files.FORMATS:
        raise Http404
    name = f"{files.file_stem(discussion)}.{format}"
    return HttpResponse(
        files.render(discussion, reader, format),
        content_type=f"{files.FORMATS[format]}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )
