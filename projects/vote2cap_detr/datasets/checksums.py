"""Checksums of prepared files. A process reads each state of a file only once for them."""

import time
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

_CHUNK = 1 << 18  # bytes; stays in the processor's cache
_CLOCK_TICK = 2e9  # nanoseconds, on the coarsest file systems


class FileState(NamedTuple):
    """Changes when the file is written to or replaced."""

    size: int
    inode: int
    modified: int
    changed: int


def file_state(path: Path) -> FileState | None:
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return FileState(stat.st_size, stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns)


def file_checksum(path: Path, state: FileState | None = None) -> int | None:
    """The CRC-32, or None if there is no such file. `state` saves looking that up again."""
    if not (state := state or file_state(path)):
        return None
    if abs(time.time_ns() - state.changed) < _CLOCK_TICK:  # another write might leave no trace
        return _read_checksum(path)
    return _remembered_checksum(path, state)


@cache
def _remembered_checksum(path: Path, state: FileState) -> int:
    return _read_checksum(path)


def _read_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
