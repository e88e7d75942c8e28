"""mmengine cannot read its own checkpoints under torch's safe unpickler, so it gets a loader.

The loader admits a short list of harmless types, and never runs code from the file.
"""

import pickle
import warnings
from argparse import Namespace
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import torch
from mmengine.logging import HistoryBuffer
from mmengine.runner import CheckpointLoader
from numpy._core.multiarray import scalar

from ..errors import InputError
from .legacy_checkpoints import as_archive

_URL_PREFIXES = ("http://", "https://")
_NUMBER_TYPES: set[type] = {type(np.dtype(code)) for code in "?bhilqBHILQefd"}


def _history_statistic(owner: object, name: str) -> object:
    """Stand in for `getattr`, which would let a file reach any Python object."""
    if owner is not HistoryBuffer or name not in ("min", "max", "mean", "current"):
        raise pickle.UnpicklingError(f"it asks for the attribute {name!r}")
    return getattr(HistoryBuffer, name)


def _number_dtype(code: str, *_: object) -> np.dtype:
    """Stand in for `np.dtype`: an array of objects would take a file's bytes for pointers."""
    if type(np.dtype(code)) not in _NUMBER_TYPES:
        raise pickle.UnpicklingError(f"it asks for an array of {code!r}")
    return np.dtype(code, copy=True)


def _empty_array(*_: object) -> np.ndarray:
    """Stand in for `np.ndarray`, which would make any dtype. The file then fills the array."""
    return np.empty(0)


_SAFE_GLOBALS: list[Any] = [
    HistoryBuffer,
    (_history_statistic, "builtins.getattr"),
    Namespace,  # the authors' checkpoints hold their arguments
    (_number_dtype, "numpy.dtype"),
    (_empty_array, "numpy.ndarray"),
    # torch fills only instances of listed types. No file can spell these names, which lack a dot.
    *((kind, kind.__name__) for kind in _NUMBER_TYPES | {np.ndarray}),
    *(
        (function, f"{package}.multiarray.{name}")
        for function, name in ((scalar, "scalar"), (_empty_array, "_reconstruct"))
        for package in ("numpy.core", "numpy._core")
    ),
]


def read_checkpoint(source: str | Path) -> dict[str, Any]:
    """From a path or a URL."""
    is_url = str(source).startswith(_URL_PREFIXES)
    return load_from_http(str(source)) if is_url else load_from_local(source)


@CheckpointLoader.register_scheme(prefixes="", force=True)
def load_from_local(filename: str | Path, map_location: Any = "cpu") -> dict[str, Any]:
    path = Path(filename).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint.")
    with path.open("rb") as file:
        try:
            archive = _checked(file, path.stat().st_size) if is_zipfile(file) else as_archive(file)
            with torch.serialization.safe_globals(_SAFE_GLOBALS), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about the pickles that it goes on to refuse
                checkpoint = torch.load(archive, map_location=map_location, weights_only=True)
        except Exception as error:  # damaged bytes fail in many ways
            raise InputError(
                f"{path}: not a checkpoint, damaged, or holds objects that could run code."
            ) from error
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get("meta", {}), dict):
        raise InputError(f"{path}: not a checkpoint.")
    checkpoint.get("meta", {}).pop("config", None)  # resuming would execute this text
    return checkpoint


def _checked(file: BinaryIO, size: int) -> BinaryIO:
    """torch ignores the checksums, and would inflate whatever the directory claims."""
    archive = ZipFile(file)
    if sum(entry.file_size for entry in archive.infolist()) > size or archive.testzip():
        raise BadZipFile
    file.seek(0)
    return file


@CheckpointLoader.register_scheme(prefixes=_URL_PREFIXES, force=True)
def load_from_http(filename: str, map_location: Any = "cpu") -> dict[str, Any]:
    """mmengine's own loader unpickles a download without restriction."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "download.pth")
        try:
            torch.hub.download_url_to_file(filename, str(path), progress=False)
            return load_from_local(path, map_location)
        except (HTTPException, InputError, OSError) as error:
            raise InputError(f"{filename}: {str(error).removeprefix(f'{path}: ')}") from error
