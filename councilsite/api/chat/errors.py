"""Refusals in OpenAI's shape.

Only a fault of ours is a 5xx, and nothing is a 408, 409 or 429, since clients retry all of those.
"""

import logging
from typing import Any

from councillib.db import StorageError
from councillib.errors import CouncilError
from councillib.text import printable
from councilsite.errors import RefusedError
from discussions.errors import ForbiddenError, NotFoundError

logger = logging.getLogger(__name__)

NO_CONCLUSION = 424
CODES = {"unauthorized": "invalid_api_key"}
TYPES = {401: "authentication_error", 403: "permission_error", NO_CONCLUSION: "council_error"}


class ParameterError(RefusedError):
    def __init__(self, parameter: str, detail: str, code: str = "unsupported_value") -> None:
        super().__init__(400, code, detail)
        self.parameter = parameter


def explain(error: Exception) -> tuple[int, dict[str, Any]]:
    """Returns the status and the body."""
    status, code, message = _judged(error)
    kind = "server_error" if status >= 500 else TYPES.get(status, "invalid_request_error")
    return status, {
        "error": {
            "message": printable(message),
            "type": kind,
            "param": error.parameter if isinstance(error, ParameterError) else None,
            "code": CODES.get(code, code),
        }
    }


def _judged(error: Exception) -> tuple[int, str, str]:
    match error:
        case RefusedError():
            return error.status, error.code, str(error)
        case NotFoundError():
            return 404, "not_found", str(error)
        case ForbiddenError():
            return 403, "forbidden", str(error)
        case StorageError():
            return 503, "server_error", str(error)
        case CouncilError():
            return 400, "invalid", str(error)
    logger.error("A chat client's request broke", exc_info=error)
    return 500, "server_error", "An internal error ended this request. See council.log."
