"""Checked reading of the predictions in other people's JSON files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..errors import InputError

_ROUNDING = 1e-3


@contextmanager
def faults_at(place: object) -> Iterator[None]:
    """Report a fault in the content read within the block as one at `place`."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing.") from error
    except ValueError as error:
        raise InputError(f"{place}: {str(error).rstrip('.')}.") from error


def as_mapping(content: object, name: str) -> Mapping[str, Any]:
    if not isinstance(content, dict):
        raise ValueError(f"{name} must be a JSON object")
    return content


def as_list(content: object, name: str) -> list[Any]:
    if not isinstance(content, list):
        raise ValueError(f"{name} must be a list")
    return content


def as_numbers(content: object, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """A float64 array of `shape`, whose first axis runs over predictions, that fits in float32."""
    each = " × ".join(map(str, shape[1:])) or "1"
    fault = ValueError(f"`{name}` needs {each} finite numbers for each of {shape[0]} predictions")
    try:
        numbers = np.array(content, dtype=float) if content != [] else np.empty((0, *shape[1:]))
    except (OverflowError, TypeError, ValueError) as error:
        raise fault from error
    if numbers.shape != shape or not np.all(np.abs(numbers) <= np.finfo(np.float32).max):
        raise fault
    return numbers


def as_probabilities(content: object, name: str, shape: tuple[int, ...]) -> np.ndarray:
    numbers = as_numbers(content, name, shape)
    if np.any((numbers < -_ROUNDING) | (numbers > 1 + _ROUNDING)):
        raise ValueError(f"`{name}` must hold probabilities, from 0 to 1")
    return numbers.astype(np.float32)
