"""Faults that are the user's to mend, and how messages name them."""

from collections.abc import Sequence


class InputError(ValueError):
    """A fault in the user's files or options. Commands print it without a traceback."""


class SettingError(InputError):
    """A model cannot be built as described. Whoever read the description adds its file's name."""


def some_of(names: Sequence[str], most: int = 12) -> str:
    """The first names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
