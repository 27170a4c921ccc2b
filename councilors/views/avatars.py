from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from councilors.storage import avatars

# An SVG can hold scripts and remote references. Opened on its own, it may only draw itself.
INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


@require_safe
@login_required
def avatar(request: HttpRequest, name: str) -> HttpResponse:
    path = avatars.path_of(name)
    if not path.is_file():
        raise Http404
    return HttpResponse(
        path.read_bytes(),
        content_type=avatars.MEDIA_TYPES[path.suffix[1:]],
        headers={
            "Content-Security-Policy": INERT,
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "private, max-age=31536000, immutable",
        },
    )
