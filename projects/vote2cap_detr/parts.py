"""Constructors that hold their arguments to their annotations, whatever a file says."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, ParamSpec

from pydantic import Field, ValidationError, validate_call

from .errors import SettingError

Arguments = ParamSpec("Arguments")

Fraction = Annotated[float, Field(ge=0, le=1)]


def checked(constructor: Callable[Arguments, None]) -> Callable[Arguments, None]:
    validated = validate_call(constructor)

    @wraps(constructor)
    def construct(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            validated(*args, **kwargs)
        except ValidationError as error:
            # A misspelt name is both unknown and missing, and the first says more.
            fault = min(error.errors(), key=lambda each: "missing" in each["type"])
            name = ".".join(map(str, fault["loc"]))
            value = "" if "missing" in fault["type"] else f" = {fault['input']!r:.80}"
            raise SettingError(
                f"{type(args[0]).__name__}'s {name}{value}: {fault['msg'].lower()}."
            ) from error

    return construct
