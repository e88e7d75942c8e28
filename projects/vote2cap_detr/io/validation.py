"""Holding the content of a JSON file to a schema, with errors that name the place and the cause."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError

_adapter: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


def validate[Content](
    content: object, schema: type[Content], source: object, **context: object
) -> Content:
    """The content without unknown keys. `source` names the file, and the part of it if need be.

    The schema's own validators find `context` in their `ValidationInfo`.
    """
    try:
        return _adapter(schema).validate_python(content, context=context)
    except ValidationError as error:
        raise InputError(f"{source}: {_first_fault(error)}.") from error


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
    place = "".join(steps).removeprefix(".")
    match fault["type"]:
        case "missing":
            return f"{place} is missing"
        case "value_error":
            cause = str(fault["ctx"]["error"])
        case "dict_type":
            cause = "must be a JSON object"
        case _:
            cause = fault["msg"].removeprefix("Input ").replace(" after validation", "").lower()
            if not isinstance(fault["input"], dict | list):
                cause += f" (found {fault['input']!r:.80})"
    return f"{place}: {cause}" if place else cause
