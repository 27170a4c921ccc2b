"""Describes the export in OpenAPI from the TypedDicts that define it."""

from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import create_model


@cache
def described(shape: Any) -> Any:
    """The type with a model for each TypedDict, which pydantic cannot read on Python 3.11."""
    if is_typeddict(shape):
        fields: dict[str, Any] = {
            name: (described(hint), ... if name in shape.__required_keys__ else None)
            for name, hint in get_type_hints(shape).items()
        }
        return create_model(shape.__name__, **fields)
    if get_origin(shape) in (Union, UnionType):
        return reduce(or_, map(described, get_args(shape)))
    if get_origin(shape) in (list, dict):
        return get_origin(shape)[tuple(map(described, get_args(shape)))]
    return shape
