"""Libraries that only some formats and networks need."""

from importlib import import_module
from types import ModuleType

from ..errors import InputError


def require(library: str, purpose: str) -> ModuleType:
    try:
        return import_module(library)
    except ImportError as error:
        raise InputError(
            f"{purpose} is read by {library}, which is missing. Run `pip install {library}`."
        ) from error
