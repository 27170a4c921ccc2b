"""Reads what a request sends. Ninja's own reader cannot take JSON and a form at one address."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import UnionType
from typing import IO, Annotated, Any, TypeVar, Union, cast, get_args, get_origin

from django.http import HttpRequest, QueryDict
from pydantic import BaseModel, ConfigDict, ValidationError

from councillib.documents.bundles import unpack
from councillib.documents.files import Upload
from councillib.documents.limits import MAX_UPLOAD_BYTES, MB
from councillib.errors import CouncilError
from councilsite.api.errors import describe
from councilsite.errors import RefusedError

FORM = "multipart/form-data"
FILES, BUNDLE = "files", "bundle"

Uploads = list[Upload]


class Body(BaseModel):
    # A misspelt `cost_cap` must not start a discussion with no cap.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


B = TypeVar("B", bound=Body)


def read_json(request: HttpRequest, shape: type[B]) -> B:
    try:
        data = json.loads(request.body or "{}", parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise RefusedError(400, "unreadable", f"The body is not valid JSON: {error}.") from error
    if not isinstance(data, dict):
        raise CouncilError('The body must be a JSON object, as in {"field": "value"}.')
    return _validated(data, shape, strict=True)


def read_with_files(request: HttpRequest, shape: type[B]) -> tuple[B, Uploads]:
    """Reads JSON, or a form with the same fields and `files` or a `bundle` of them."""
    if request.content_type != FORM:
        return read_json(request, shape), []
    _check_length(request.headers.get("Content-Length", ""))
    if {FILES, BUNDLE} & set(request.POST) or set(request.FILES) - {FILES, BUNDLE}:
        raise CouncilError(
            f"Files, and nothing else, go in the field `{FILES}`. With curl, attach one as "
            f"-F {FILES}=@plan.pdf, and fill a field from one as -F 'topic=<question.txt'."
        )
    fields = {name: _form_value(request.POST, name, shape) for name in request.POST}
    body = _validated(fields, shape, strict=False)
    uploads: Uploads = [(file.name or "", _content(file)) for file in request.FILES.getlist(FILES)]
    if len(bundles := request.FILES.getlist(BUNDLE)) > 1:
        raise CouncilError(f"`{BUNDLE}` is given {len(bundles)} times. Pack the files into one.")
    return body, uploads + (unpack(_content(bundles[0])) if bundles else [])


def documented(shape: type[Body], *, files: bool = False) -> dict[str, Any]:
    """Returns the `openapi_extra` of an operation that reads this body."""
    schema = shape.model_json_schema()
    content = {"application/json": {"schema": schema}}
    if files:
        binary = {"type": "string", "format": "binary"}
        uploads = {
            FILES: {"type": "array", "items": binary},
            BUNDLE: binary | {"description": "A tar file, whose files keep their paths."},
        }
        # A form has no null, which is the second choice of an optional field.
        fields = {
            name: each.get("anyOf", [each])[0] | {"description": each.get("description", "")}
            for name, each in schema["properties"].items()
        }
        content[FORM] = {"schema": schema | {"properties": fields | uploads}}
    return {"requestBody": {"required": "required" in schema, "content": content}}


def refusing_unknown_parameters(view: Callable[..., Any]) -> Callable[..., Any]:
    """Refuses a misspelt filter, which would give the whole list as if it all matched."""

    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> Any:
        in_path = request.resolver_match.kwargs if request.resolver_match else {}
        known = [name for name in arguments if name not in in_path]
        if unknown := [name for name in request.GET if name not in known]:
            remedy = f"Use {', '.join(known)}." if known else "This address takes none."
            raise CouncilError(f"There is no parameter called `{unknown[0][:60]}`. {remedy}")
        return view(request, **arguments)

    return checked


def _number(text: str) -> float:
    """To JSON Schema, 2.0 is an integer."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _content(file: object) -> IO[Any]:
    return cast(IO[Any], file)


def _validated(data: dict[str, Any], shape: type[B], *, strict: bool) -> B:
    try:
        return shape.model_validate(data, strict=strict)
    except ValidationError as error:
        raise CouncilError(describe(error.errors(), list(shape.model_fields))) from error


def _check_length(length: str) -> None:
    if not length.isdecimal():
        raise RefusedError(400, "unreadable", "A form needs a Content-Length. Send it unchunked.")
    if int(length) > MAX_UPLOAD_BYTES:
        limit = MAX_UPLOAD_BYTES // MB
        raise RefusedError(413, "too_large", f"The files come to more than {limit} MB. Send less.")


def _form_value(form: QueryDict, name: str, shape: type[Body]) -> Any:
    """Reads one field. A list is repeated, has commas or is JSON, and a mapping is JSON."""
    field, values = shape.model_fields.get(name), form.getlist(name)
    kind = _bare(field.annotation) if field else None
    if kind is list and len(values) == 1 and values[0].startswith('["'):
        with suppress(ValueError, RecursionError):
            return json.loads(values[0])
    if kind is list:
        return [item.strip() for value in values for item in value.split(",")]
    if len(values) > 1:
        raise CouncilError(f"`{name[:60]}` is given {len(values)} times. Give it once.")
    if kind is bool and values[0].lower() not in ("true", "false"):
        raise CouncilError(f"Write `{name}` as true or false.")
    if kind is not dict:
        return values[0]
    try:
        return json.loads(values[0])
    except (ValueError, RecursionError) as error:
        raise CouncilError(f'Write `{name}` as JSON, as in {{"scholar": "critic"}}.') from error


def _bare(annotation: Any) -> Any:
    """Returns the plain type inside `Annotated[list[str], …] | None` and the like."""
    origin = get_origin(annotation)
    if origin in (Annotated, Union, UnionType):
        return _bare(get_args(annotation)[0])
    return origin or annotation
