"""XYZ, TXT, CSV, ASC and PTS files, as scanners and spreadsheets save them."""

import re
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from .columns import scan_from_columns, scan_from_table
from .index_columns import without_indices
from .limits import MAX_TEXT_GIB, check_file_size, check_point_count
from .scan import Scan
from .text_layout import NUMBER, Layout, decimal_mark, find_layout, split_cells
from .text_rows import no_number

_HEAD_LINES, _HEAD_CHARACTERS = 1000, 2**20
_MIN_SUMMED_ROWS = 10  # among fewer, a point may be their sum by chance
_FROM_HASH = re.compile(r"#.*")
_HASHED_WORD = re.compile(r"#[A-Z]\S+")


def read_xyz(path: Path) -> Scan:
    check_file_size(path, MAX_TEXT_GIB)
    table, layout = _parse(path.read_text(encoding="utf-8-sig", errors="replace"))
    if layout.count is not None:
        _check_counts(table, layout.count)
    table = _without_total(_points_only(table)[list(layout.columns)])
    if any(layout.columns.values()):
        return scan_from_columns({name: table[i].to_numpy() for i, name in layout.columns.items()})
    # CloudCompare, whose suffix is ASC, may also write a count, but puts colours first.
    suffix = path.suffix.lower()
    is_pts = suffix == ".pts" or (layout.count is not None and suffix != ".asc")
    return scan_from_table(without_indices(table.to_numpy()), intensity_first=is_pts)


def _check_counts(table: pd.DataFrame, first_count: int) -> None:
    short = table[table.iloc[:, 1].isna()]
    lone = short[short.iloc[:, 1:].isna().all(axis=1)].iloc[:, 0]
    counts = lone[(lone >= 0) & (lone % 1 == 0)]
    announced, found = first_count + int(counts.sum()), len(table) - len(counts)
    if found < announced:
        raise InputError(
            f"it announces {announced:,} points and holds {found:,}, so it may be cut short. "
            "If points were taken out on purpose, mend or delete the count line."
        )


def _without_total(table: pd.DataFrame) -> pd.DataFrame:
    """A last row of sums is no point. Its word `Total` may stand in a column that is not read."""
    if len(table) < _MIN_SUMMED_ROWS:
        return table
    columns = [table[name].to_numpy() for name in table.columns[:3]]
    sums, last = np.transpose([(np.nansum(column[:-1]), column[-1]) for column in columns])
    return table[:-1] if last.any() and np.allclose(sums, last, rtol=1e-4, atol=0) else table


def _points_only(table: pd.DataFrame) -> pd.DataFrame:
    """Without empty rows, and without the counts that head further blocks of points."""
    if not table.iloc[:, 1].hasnans:
        return table
    table = table.dropna(how="all")
    lone = np.flatnonzero(table.iloc[:, 1:].isna().all(axis=1))
    rows_below = np.diff(lone, append=len(table)) - 1
    return table.drop(table.index[lone[table.iloc[lone, 0] == rows_below]])


def _parse(text: str) -> tuple[pd.DataFrame, Layout]:
    check_point_count(text.count("\n") - 1)
    head = text[:_HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]
    layout = find_layout(head)
    decimal = decimal_mark(head[layout.first_row :], layout)
    content = _FROM_HASH.sub(partial(_unless_comment, layout), text).encode()
    del text  # it may take gigabytes
    content = content.replace(b"\0", "␀".encode())  # before 3.1, pandas would end a number there
    try:
        numbers = dict.fromkeys(layout.columns, np.float64)
        return _read_cells(content, layout, dtype=numbers, decimal=decimal), layout
    except pd.errors.ParserError:  # it names the line itself
        raise
    except ValueError:
        _check_cells(content, layout, decimal)
        raise


def _read_cells(content: bytes, layout: Layout, **options: Any) -> Any:
    return pd.read_csv(
        BytesIO(content),
        sep=r"\s+" if layout.separator == " " else layout.separator,
        header=None,
        skiprows=layout.first_row,
        usecols=list(layout.columns) if any(layout.columns.values()) else None,
        skipinitialspace=True,
        **options,
    )


def _check_cells(content: bytes, layout: Layout, decimal: str) -> None:
    """Name the first cell that is no number. pandas does not say where it is."""
    for rows in _read_cells(content, layout, dtype=str, skip_blank_lines=False, chunksize=100_000):
        cells = rows[list(layout.columns)].stack().dropna().str.strip(" \t")
        numbers = pd.to_numeric(cells.str.replace(decimal, "."), errors="coerce")
        for (row, _), cell in cells[numbers.isna() & (cells != "")].items():
            raise no_number(layout.first_row + row + 1, cell)
        if decimal == ",":
            for (row, _), cell in cells[cells.str.contains(".", regex=False)].items():
                raise InputError(
                    f"line {layout.first_row + row + 1} has {cell!r:.80}, and other numbers have "
                    "a comma. Save all with a decimal point and without grouping."
                )


def _unless_comment(layout: Layout, rest: re.Match[str]) -> str:
    """The `rest` of a line from its first `#`, or nothing if that starts a comment.

    It does so before a row's first cell and after its last number, but not in `wall #2,1,2,3`.
    """
    text, start = rest.string, rest.start()
    before = text[text.rfind("\n", 0, start) + 1 : start]
    if _HASHED_WORD.match(rest[0]) and (cell := _hashed_cell(before + rest[0], layout)):
        raise no_number(text.count("\n", 0, start) + 1, cell)
    cells, last = split_cells(before, layout.separator), max(layout.columns)
    in_quotes = before.count('"') % 2
    return "" if not in_quotes and (not any(cells) or any(cells[last:])) else rest[0]


def _hashed_cell(line: str, layout: Layout) -> str | None:
    """A cell such as `#N/A` by which a row of points could pass for a comment or a title."""
    cells = split_cells(line, layout.separator)
    if len(cells) != layout.width:
        return None
    wanted = [cells[i] for i in layout.columns]
    if not all(NUMBER.fullmatch(cell) or _HASHED_WORD.fullmatch(cell) for cell in wanted):
        return None
    return next(filter(_HASHED_WORD.fullmatch, [*wanted, cells[0]]), None)
