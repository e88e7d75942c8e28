"""Asking the ops for their plain forms, whose arithmetic is the same on any scan and device."""

from collections.abc import Iterator
from contextlib import contextmanager

_wanted = False


def wants_plain() -> bool:
    return _wanted


@contextmanager
def plain_forms() -> Iterator[None]:
    global _wanted
    before, _wanted = _wanted, True
    try:
        yield
    finally:
        _wanted = before
