"""Writing files whole or not at all, and reading JSON with errors that name the file."""

import errno
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import InputError

PathLike = str | Path


@contextmanager
def atomic_path(path: str | Path, durable: bool = False) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds.

    A `durable` file also survives a power cut, at the price of waiting for the disk.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{_name_end(path)}")
    try:
        yield partial
        if durable:
            _flush(partial)
        partial.replace(path)
        if durable:
            with suppress(OSError):  # some file systems cannot flush a folder
                _flush(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def _name_end(path: Path) -> str:
    """With a prefix it still fits the 255 bytes of a name, and its suffix tells the format."""
    return os.fsdecode(os.fsencode(path.name)[-200:])


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove_partials(folder: Path, files: Iterable[Path] | None = None) -> None:
    """Remove what killed processes had begun to write to these files in it, or to any."""
    names = None if files is None else {*map(_name_end, files)}
    for partial in folder.glob(".partial-*-*"):
        if names is None or partial.name.split("-", 2)[2] in names:
            partial.unlink(missing_ok=True)


def fingerprint(*settings: object, files: Iterable[Path]) -> str:
    """Changes with the settings, and with any write to the files, without reading them."""
    states = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]
    return hashlib.sha256(repr((*settings, states)).encode()).hexdigest()


@contextmanager
def exclusive_use(folder: Path) -> Iterator[None]:
    """Refuse a folder that another process is using. However that one ends, its claim ends."""
    import fcntl  # Windows lacks it, and can still caption

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as file:
        try:
            # Unlike `flock`, no worker inherits it.
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # a file system without locks is no reason to stop
            if error.errno in (errno.EACCES, errno.EAGAIN):
                raise InputError(f"{folder}: another run is using this folder.") from error
        yield


def read_json(path: str | Path) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not valid JSON ({error}).") from error


def write_json(path: str | Path, content: object, indent: int | None = None) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content, indent=indent, allow_nan=False), encoding="utf-8")
