"""Every refusal is JSON: a `code` for programs and a `detail` for people."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja import Schema
from ninja.errors import AuthenticationError, ValidationError

from councillib.documents.limits import MB
from councillib.errors import CouncilError
from councillib.text import printable
from councilors.services import EditConflictError
from councilsite.callers import NO_TOKEN
from councilsite.errors import RefusedError
from discussions.errors import (
    BlindError,
    ForbiddenError,
    NotFoundError,
    TooLateError,
    UnreadLinksError,
    WrongStateError,
)

logger = logging.getLogger(__name__)

FAULTS_SHOWN = 5
# A subclass comes before its parent.
KINDS: dict[type[CouncilError], tuple[int, str]] = {
    NotFoundError: (404, "not_found"),
    BlindError: (403, "blind"),
    ForbiddenError: (403, "forbidden"),
    UnreadLinksError: (422, "unread_links"),
    TooLateError: (409, "too_late"),
    WrongStateError: (409, "wrong_state"),
    EditConflictError: (409, "edit_conflict"),
    CouncilError: (422, "invalid"),
}


class Problem(Schema):
    code: str
    detail: str


def problems(*statuses: int) -> dict[int, Any]:
    """Documents these refusals, and the two that any request can meet."""
    return dict.fromkeys(sorted({401, 422, *statuses}), Problem)


def problem(status: int, code: str, detail: str) -> JsonResponse:
    body = {"code": code, "detail": printable(detail)}
    return JsonResponse(body, status=status, json_dumps_params={"ensure_ascii": False})


def explain(request: HttpRequest, error: Any) -> JsonResponse:
    match error:
        case RefusedError():
            return problem(error.status, error.code, str(error))
        case CouncilError():
            status, code = next(KINDS[kind] for kind in KINDS if isinstance(error, kind))
            return problem(status, code, str(error))
        case ValidationError():
            faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors]
            return problem(422, "invalid", describe(faults))
        case AuthenticationError():
            return _unauthorized()
        case RequestDataTooBig() | TooManyFieldsSent() | TooManyFilesSent():
            return problem(413, "too_large", _too_large(error))
        case MultiPartParserError():
            return problem(400, "unreadable", f"The form is broken. {error}")
    logger.error("%s %s broke", request.method, request.path, exc_info=error)
    return problem(500, "fault", "An internal error ended this request. See council.log.")


def describe(faults: Sequence[Mapping[str, Any]], known: Sequence[str] = ()) -> str:
    """Words pydantic's findings, without the input that caused them."""

    def sentence(fault: Mapping[str, Any]) -> str:
        name = ".".join(map(str, fault["loc"]))[:60]
        if fault["type"] == "extra_forbidden":
            return f"There is no field called `{name}`. Use {', '.join(known)}."
        if fault["type"] == "missing":
            return f"`{name}` is required."
        return f"`{name}`: {fault['msg']}."

    return " ".join(map(sentence, faults[:FAULTS_SHOWN]))


def _unauthorized() -> JsonResponse:
    response = problem(401, "unauthorized", NO_TOKEN)
    response["WWW-Authenticate"] = "Bearer"
    return response


def _too_large(error: Exception) -> str:
    if isinstance(error, RequestDataTooBig):
        limit = (settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0) / MB
        return f"The request has more than {limit:.1f} MB of text. Send long material as files."
    if isinstance(error, TooManyFilesSent):
        limit = settings.DATA_UPLOAD_MAX_NUMBER_FILES or 0
        return f"The request has more than {limit} files. Join some, or send fewer."
    return f"The request has more than {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS} fields. Send fewer."
