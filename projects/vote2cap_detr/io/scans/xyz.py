"""XYZ, TXT and CSV files, as scanners and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from functools import partial
from io import TextIOWrapper
from pathlib import Path

import numpy as np
import pandas as pd

from ...errors import InputError
from .columns import (
    COLOR_NAMES,
    NORMAL_NAMES,
    POSITION_NAMES,
    column_key,
    scan_from_array,
    scan_from_columns,
)
from .limits import MAX_TEXT_GIB, check_file_size, check_point_count
from .scan import Scan

_SEPARATORS = (";", "\t", "|", ",", " ")
_FEWEST_SUMMED = 20  # rows; among fewer, a point may lie near their sum
_HEAD_LINES, _HEAD_CHARACTERS = 1000, 2**20
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_FAILED_FORMULA = re.compile(r"#(N/A|[A-Z]{3,6}(/0)?[!?])")  # such as #DIV/0! or #NAME?
_HASH_IN_CELL = re.compile(r"^( *[^#\s/][^#\n]*)#(?=.*[;\t|,])", re.MULTILINE)  # as in `wall #2`
_WANTED = " ".join(POSITION_NAMES + COLOR_NAMES + NORMAL_NAMES).split()


@dataclass(frozen=True)
class _Layout:
    separator: str
    first_row: int  # the number of lines above the points
    columns: dict[int, str]  # those to read, by position; the names are "" without a header


class _TableText(TextIOWrapper):
    """A table in which `#` starts only comments: failed formulas read as `nan`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.open("rb"), encoding="utf-8-sig", errors="replace")

    def read(self, size: int | None = -1) -> str:
        """Reads on to the end of the line, so that no cell is split."""
        text = _FAILED_FORMULA.sub("nan", super().read(size) + self.readline(4096))
        return _HASH_IN_CELL.sub(r"\1", text) if "#" in text else text


def read_xyz(path: Path) -> Scan:
    check_file_size(path, MAX_TEXT_GIB)
    with path.open("rb") as raw:
        blocks = iter(partial(raw.read, 2**22), b"")
        check_point_count(sum(block.count(b"\n") for block in blocks) - 1)
    with _TableText(path) as text:
        head = text.read(_HEAD_CHARACTERS).split("\n")[:_HEAD_LINES]
        layout = _find_layout(head)
        text.seek(0)
        table = pd.read_csv(
            text,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal=_decimal_mark(head[layout.first_row :], layout),
            header=None,
            skiprows=layout.first_row,
            usecols=list(layout.columns) if any(layout.columns.values()) else None,
            dtype=dict.fromkeys(layout.columns, np.float64),
            na_values=["Total", "total", "TOTAL", "Sum", "sum", "SUM"],
            comment="#",
            skipinitialspace=True,
        ).dropna(how="all")
    table = _without_totals(table[list(layout.columns)])
    if any(layout.columns.values()):
        return scan_from_columns({name: table[i].to_numpy() for i, name in layout.columns.items()})
    values = table.to_numpy()
    numbered = values.shape[1] > 3 and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all()
    return scan_from_array(values[:, 1:] if numbered else values)


def _without_totals(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet's last row may sum the others. Its sums would pass for 16-bit colours."""
    if len(table) < _FEWEST_SUMMED:
        return table
    last, others = table.iloc[-1], table.iloc[:-1]
    rounding = np.sqrt(len(others)) + 1e-4 * last.abs()  # the sums may be of unrounded cells
    stands_out = ((last > others.max()) | (last < others.min())).any()
    is_total = stands_out and not ((last - others.sum()).abs() > rounding).any()
    return table.iloc[:-1] if is_total else table


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _find_layout(lines: list[str]) -> _Layout:
    """Pass over titles and comments to the first row of numbers, and look back for a header."""
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = _split(line, separator)
            numeric = [i for i, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]
            if len(numeric) < 3 or line.lstrip().startswith(("#", "//")):
                continue
            if named := _named_columns(lines[:number], separator):
                return _Layout(separator, number, named)
            if len(numeric) == sum(map(bool, cells)):
                return _Layout(separator, number, dict.fromkeys(numeric, ""))
    raise InputError("it has no rows of x, y and z. Save it as UTF-8 text, one point a row.")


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
