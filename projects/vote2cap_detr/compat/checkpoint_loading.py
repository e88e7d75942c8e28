"""mmengine cannot read its own checkpoints under torch's safe unpickler, so it gets a loader.

The loader admits a short list of harmless types, and never runs code from the file.
"""

import pickle
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader
from numpy._core import multiarray

from ..errors import InputError


def _history_statistic(owner: object, name: str) -> object:
    """Stand in for `getattr`, which would let a file reach any Python object."""
    if owner is not HistoryBuffer or name not in ("min", "max", "mean", "current"):
        raise pickle.UnpicklingError(f"it asks for the attribute {name!r}")
    return getattr(HistoryBuffer, name)


_SAFE_GLOBALS: list[Any] = [
    HistoryBuffer,
    (_history_statistic, "builtins.getattr"),
    Namespace,  # the authors' checkpoints hold their arguments
    np.ndarray,
    np.dtype,
    *{type(np.dtype(code)) for code in "?bhilqBHILQefd"},
    *(
        (function, f"{package}.multiarray.{function.__name__}")
        for function in (multiarray.scalar, multiarray._reconstruct)  # type: ignore[attr-defined]
        for package in ("numpy.core", "numpy._core")
    ),
]


@CheckpointLoader.register_scheme(prefixes="", force=True)
def load_from_local(filename: str | Path, map_location: Any = "cpu") -> dict[str, Any]:
    path = Path(filename).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint.")
    try:
        with torch.serialization.safe_globals(_SAFE_GLOBALS):
            checkpoint = torch.load(path, map_location=map_location, weights_only=True)
    except Exception as error:  # damaged bytes fail in many ways
        raise InputError(
            f"{path}: not a checkpoint, damaged, or holds objects that could run code."
        ) from error
    if not isinstance(checkpoint, dict):
        raise InputError(f"{path}: holds a {type(checkpoint).__name__}, not a checkpoint.")
    if isinstance(checkpoint.get("meta"), dict):
        checkpoint["meta"].pop("config", None)  # resuming would execute this text
    return checkpoint


@CheckpointLoader.register_scheme(prefixes=("http://", "https://"), force=True)
def load_from_http(filename: str, map_location: Any = "cpu") -> dict[str, Any]:
    """mmengine's own loader unpickles a download without restriction."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "download.pth")
        try:
            torch.hub.download_url_to_file(filename, str(path))
            return load_from_local(path, map_location)
        except (InputError, OSError) as error:
            raise InputError(f"{filename}: {str(error).removeprefix(f'{path}: ')}") from error
