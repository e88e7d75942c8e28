"""Naming the line at which a text file's numbers could not be read. The parsers do not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import BinaryIO

from ...errors import InputError


def no_number(line: int, cell: str) -> InputError:
    return InputError(f"line {line} has {cell!r:.80} in place of a number. Mend or delete the row.")


def wrong_width(line: int, found: int, wanted: int) -> InputError:
    return InputError(f"line {line} has {found} values in place of {wanted}. Mend the row.")


def split_at_blanks(line: str) -> list[str]:
    """`str.split` would also take some control characters for blanks, and hide them."""
    return re.findall(r"[^ \t\r\n]+", line)


def check_numbers(line: int, cells: list[str]) -> None:
    for cell in cells:
        try:
            float(cell)
        except ValueError:
            raise no_number(line, cell) from None


@contextmanager
def naming_bad_line(stream: BinaryIO, count: int, width: int | None = None) -> Iterator[None]:
    """Around the parsing of the stream's next `count` rows, of `width` numbers if that is fixed."""
    start = stream.tell()
    try:
        yield
    except ValueError:
        for line, cells in islice(rows_from(stream, start), count):
            check_numbers(line, cells)
            if width is not None and len(cells) != width:
                raise wrong_width(line, len(cells), width) from None
        raise


def rows_from(stream: BinaryIO, start: int) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that is not empty, from the byte at `start` on."""
    stream.seek(0)
    position = 0
    for number, line in enumerate(stream, 1):
        if position >= start and line.strip():
            yield number, split_at_blanks(line.decode(errors="replace"))
        position += len(line)
