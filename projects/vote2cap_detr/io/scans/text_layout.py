"""Where the points of a text table start, what separates its cells and which columns count."""

import csv
import re
from dataclasses import dataclass

from ...errors import InputError
from .columns import COLOR_NAMES, NORMAL_NAMES, POSITION_NAMES, column_key
from .text_rows import no_number, split_at_blanks

_SEPARATORS = (";", "\t", "|", ",", " ")
_PROBE_LINES = 20
_MAX_TITLE_WIDTH = 4  # as in `Origin 0 0 0`
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_CLOSING_COMMENT = re.compile(r"(?<=\d)\s+#\s.*")
_COMMENT = re.compile(r"\s*(#|//)")
_WANTED = " ".join(POSITION_NAMES + COLOR_NAMES + NORMAL_NAMES).split()


@dataclass(frozen=True)
class Layout:
    separator: str
    first_row: int  # the number of lines above the points
    width: int  # the number of cells in a row
    columns: dict[int, str]  # those to read, by position; the names are "" without a header
    count: int | None  # of points, if it stands alone above them, as in PTS


def split_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return split_at_blanks(line)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def find_layout(lines: list[str]) -> Layout:
    """Pass over titles and comments to the first row of numbers, and look back for a header."""
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = split_cells(_CLOSING_COMMENT.sub("", line), separator)
            numeric = [i for i, cell in enumerate(cells) if NUMBER.fullmatch(cell)]
            if len(numeric) < 2 or _COMMENT.match(line):
                continue
            named = _named_columns(lines[:number], separator, len(cells))
            count = _closing_count(lines[:number])
            # Under a header, a full row is a point even if one of its three numbers is damaged.
            if named and (len(numeric) > 2 or len(cells) > max(named)):
                return Layout(separator, number, len(cells), named, count)
            if 2 < len(numeric) == sum(map(bool, cells)):
                unnamed = dict.fromkeys(_filled_columns(lines[number:], separator, len(cells)), "")
                _check_titles(lines[:number], separator, len(unnamed))
                return Layout(separator, number, len(cells), unnamed, count)
    raise InputError("it has no rows of x, y and z. Save it as UTF-8 text, one point a row.")


def _filled_columns(rows: list[str], separator: str, width: int) -> list[int]:
    """An empty cell in the first row must not shift the columns after it."""
    split = (split_cells(row.partition("#")[0], separator)[:width] for row in rows[:_PROBE_LINES])
    return sorted({i for cells in split for i, cell in enumerate(cells) if NUMBER.fullmatch(cell)})


def _check_titles(lines: list[str], separator: str, width: int) -> None:
    """A first row in which one number is damaged must not pass for a title."""
    for number, line in enumerate(lines, 1):
        cells = split_cells(line, separator)
        words = [cell for cell in cells if cell and not NUMBER.fullmatch(cell)]
        if sum(map(bool, cells)) != width or len(words) != 1 or _COMMENT.match(line):
            continue
        if width > _MAX_TITLE_WIDTH or not words[0].rstrip(":").isalpha():
            raise no_number(number, words[0])


def _closing_count(lines: list[str]) -> int | None:
    filled = [cells for line in lines if (cells := line.strip("".join(_SEPARATORS)))]
    return int(filled[-1]) if filled and filled[-1].isdecimal() else None


def _named_columns(lines: list[str], separator: str, width: int) -> dict[int, str]:
    for line in reversed(lines):
        bare = re.sub(r"^[#/ ]+|[(\[].*?[)\]]", "", line)  # comment marks and units
        keys = [column_key(cell) for cell in split_cells(bare, separator)]
        if any(set(names.split()) <= set(keys) for names in POSITION_NAMES):
            named = {i: key for i, key in enumerate(keys) if key in _WANTED}
            if len(set(named.values())) < len(named):
                raise InputError(f"its header repeats a name: {line.strip()!r}.")
            return named
        if len(keys) == width and _lacks_a_coordinate(keys):
            raise InputError(f"its header names only two of x, y and z: {line.strip()!r}.")
    return {}


def _lacks_a_coordinate(keys: list[str]) -> bool:
    """Two are named, and what follows them is not the third by another name, such as `height`."""
    places = ([i for i, key in enumerate(keys) if key in names.split()] for names in POSITION_NAMES)
    return any(len(two) == 2 and set(keys[two[1] + 1 :][:1]) <= set(_WANTED) for two in places)


def decimal_mark(rows: list[str], layout: Layout) -> str:
    cells = (cell for row in rows for cell in split_cells(row, layout.separator))
    with_comma = [cell for cell in cells if "," in cell and NUMBER.fullmatch(cell)]
    if with_comma and all(map(_GROUPED.fullmatch, with_comma)):
        raise InputError(
            f"the comma in {with_comma[0]} could mark decimals or thousands. "
            "Save the numbers with a decimal point and without grouping."
        )
    return "," if with_comma else "."
