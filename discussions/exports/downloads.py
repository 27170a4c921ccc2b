from django.contrib.auth.models import User
from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from discussions.exports import files
from discussions.models import Discussion

PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")


def as_download(
    discussion: Discussion, reader: User | None, format: str, *, on_behalf: bool = False
) -> HttpResponse:
    """Returns an export as a file, for a view that has already checked who is asking."""
    if format not in files.MEDIA_TYPES:
        raise Http404
    name = f"{files.file_stem(discussion)}.{format}"
    return HttpResponse(
        files.render(discussion, reader, format, on_behalf=on_behalf),
        content_type=f"{files.MEDIA_TYPES[format]}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def as_picture(data: bytes, media_type: str, stem: str) -> HttpResponse:
    """Returns an image. A provider or an import named its type, so only inert ones are believed."""
    media_type = media_type if media_type in PICTURE_TYPES else PICTURE_TYPES[0]
    name = f"{stem}.{media_type.removeprefix('image/')}"
    headers = {
        "Content-Disposition": content_disposition_header(False, name),
        "Cache-Control": "private, no-cache",
    }
    return HttpResponse(data, content_type=media_type, headers=headers)
