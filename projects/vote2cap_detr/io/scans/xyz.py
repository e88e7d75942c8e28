"""XYZ, TXT, CSV, ASC and PTS files, as scanners and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from .columns import (
    COLOR_NAMES,
    NORMAL_NAMES,
    POSITION_NAMES,
    column_key,
    scan_from_columns,
    scan_from_table,
)
from .limits import MAX_TEXT_GIB, check_file_size, check_point_count
from .scan import Scan
from .text_rows import no_number, split_at_blanks

_SEPARATORS = (";", "\t", "|", ",", " ")
_HEAD_LINES, _HEAD_CHARACTERS = 1000, 2**20
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_FROM_HASH = re.compile(r"#.*")
_CLOSING_COMMENT = re.compile(r"(?<=\d)\s+#\s.*")
_HASHED_WORD = re.compile(r"#[A-Z]\S+")
_TITLE_WORD = re.compile(r"#|//|[^\W\d]{2}")
_WANTED = " ".join(POSITION_NAMES + COLOR_NAMES + NORMAL_NAMES).split()


@dataclass(frozen=True)
class _Layout:
    separator: str
    first_row: int  # the number of lines above the points
    width: int  # the number of cells in a row
    columns: dict[int, str]  # those to read, by position; the names are "" without a header
    counted: bool  # whether the line above the points is a lone count, as in PTS


def read_xyz(path: Path) -> Scan:
    check_file_size(path, MAX_TEXT_GIB)
    table, layout = _parse(path.read_text(encoding="utf-8-sig", errors="replace"))
    table = _points_only(table)[list(layout.columns)]
    if any(layout.columns.values()):
        return scan_from_columns({name: table[i].to_numpy() for i, name in layout.columns.items()})
    values = table.to_numpy()
    numbered = values.shape[1] > 3 and _are_row_numbers(values[:, 0])
    # CloudCompare, whose suffix is ASC, may also write a count, but puts colours first.
    suffix = path.suffix.lower()
    is_pts = suffix == ".pts" or (layout.counted and suffix != ".asc")
    return scan_from_table(values[:, 1:] if numbered else values, intensity_first=is_pts)


def _points_only(table: pd.DataFrame) -> pd.DataFrame:
    """Without empty rows, and without the counts that head further blocks of points."""
    if not table.iloc[:, 1].hasnans:
        return table
    table = table.dropna(how="all")
    lone = np.flatnonzero(table.iloc[:, 1:].isna().all(axis=1))
    rows_below = np.diff(lone, append=len(table)) - 1
    return table.drop(table.index[lone[table.iloc[lone, 0] == rows_below]])


def _parse(text: str) -> tuple[pd.DataFrame, _Layout]:
    check_point_count(text.count("\n") - 1)
    head = text[:_HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]
    layout = _find_layout(head)
    decimal = _decimal_mark(head[layout.first_row :], layout)
    content = _FROM_HASH.sub(partial(_unless_comment, layout), text).encode()
    del text  # it may take gigabytes
    try:
        numbers = dict.fromkeys(layout.columns, np.float64)
        return _read_cells(content, layout, dtype=numbers, decimal=decimal), layout
    except pd.errors.ParserError:  # it names the line itself
        raise
    except ValueError:
        _check_cells(content, layout, decimal)
        raise


def _read_cells(content: bytes, layout: _Layout, **options: Any) -> Any:
    return pd.read_csv(
        BytesIO(content),
        sep=r"\s+" if layout.separator == " " else layout.separator,
        header=None,
        skiprows=layout.first_row,
        usecols=list(layout.columns) if any(layout.columns.values()) else None,
        skipinitialspace=True,
        **options,
    )


def _check_cells(content: bytes, layout: _Layout, decimal: str) -> None:
    """Name the first cell that is no number. pandas does not say where it is."""
    for rows in _read_cells(content, layout, dtype=str, skip_blank_lines=False, chunksize=100_000):
        cells = rows[list(layout.columns)].stack().dropna().str.strip(" \t")
        numbers = pd.to_numeric(cells.str.replace(decimal, "."), errors="coerce")
        for (row, _), cell in cells[numbers.isna() & (cells != "")].items():
            raise no_number(layout.first_row + row + 1, cell)


def _unless_comment(layout: _Layout, rest: re.Match[str]) -> str:
    """The `rest` of a line from its first `#`, or nothing if that starts a comment.

    It does so before a row's first cell and after its last number, but not in `wall #2,1,2,3`.
    """
    text, start = rest.string, rest.start()
    before = text[text.rfind("\n", 0, start) + 1 : start]
    if _HASHED_WORD.match(rest[0]) and (cell := _hashed_cell(before + rest[0], layout)):
        raise no_number(text.count("\n", 0, start) + 1, cell)
    cells, last = _split(before, layout.separator), max(layout.columns)
    in_quotes = before.count('"') % 2
    return "" if not in_quotes and (not any(cells) or any(cells[last:])) else rest[0]


def _hashed_cell(line: str, layout: _Layout) -> str | None:
    """A cell such as `#N/A` by which a row of points could pass for a comment or a title."""
    cells = _split(line, layout.separator)
    if len(cells) != layout.width:
        return None
    wanted = [cells[i] for i in layout.columns]
    if not all(_NUMBER.fullmatch(cell) or _HASHED_WORD.fullmatch(cell) for cell in wanted):
        return None
    return next(filter(_HASHED_WORD.fullmatch, [*wanted, cells[0]]), None)


def _are_row_numbers(column: np.ndarray) -> bool:
    """A few odd rows must not make the numbers pass for x."""
    return column[0] in (0, 1) and bool(np.mean(column - column[0] == np.arange(len(column))) > 0.9)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return split_at_blanks(line)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _find_layout(lines: list[str]) -> _Layout:
    """Pass over titles and comments to the first row of numbers, and look back for a header."""
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = _split(_CLOSING_COMMENT.sub("", line), separator)
            numeric = [i for i, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]
            if len(numeric) < 2 or line.lstrip().startswith(("#", "//")):
                continue
            named = _named_columns(lines[:number], separator)
            counted = _ends_with_count(lines[:number])
            # Under a header, a full row is a point even if one of its three numbers is damaged.
            if named and (len(numeric) > 2 or len(cells) > max(named)):
                return _Layout(separator, number, len(cells), named, counted)
            if 2 < len(numeric) == sum(map(bool, cells)):
                _check_titles(lines[:number], separator, len(numeric))
                return _Layout(separator, number, len(cells), dict.fromkeys(numeric, ""), counted)
    raise InputError("it has no rows of x, y and z. Save it as UTF-8 text, one point a row.")


def _check_titles(lines: list[str], separator: str, width: int) -> None:
    """A first row in which one number is damaged must not pass for a title."""
    for number, line in enumerate(lines, 1):
        cells = [cell for cell in _split(line, separator) if cell]
        words = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
        if len(cells) == width and len(words) == 1 and not _TITLE_WORD.match(words[0]):
            raise no_number(number, words[0])


def _ends_with_count(lines: list[str]) -> bool:
    filled = [cells for line in lines if (cells := line.strip("".join(_SEPARATORS)))]
    return bool(filled) and filled[-1].isdecimal()


def _named_columns(lines: list[str], separator: str) -> dict[int, str]:
    for line in reversed(lines):
        bare = re.sub(r"^[#/ ]+|[(\[].*?[)\]]", "", line)  # comment marks and units
        keys = [column_key(cell) for cell in _split(bare, separator)]
        if any(set(names.split()) <= set(keys) for names in POSITION_NAMES):
            named = {i: key for i, key in enumerate(keys) if key in _WANTED}
            if len(set(named.values())) < len(named):
                raise InputError(f"its header repeats a name: {line.strip()!r}.")
            return named
    return {}


def _decimal_mark(rows: list[str], layout: _Layout) -> str:
    cells = (cell for row in rows for cell in _split(row, layout.separator))
    with_comma = [cell for cell in cells if "," in cell and _NUMBER.fullmatch(cell)]
    if with_comma and all(map(_GROUPED.fullmatch, with_comma)):
        raise InputError(
            f"the comma in {with_comma[0]} could mark decimals or thousands. "
            "Save the numbers with a decimal point and without grouping."
        )
    return "," if with_comma else "."
