"""Lists and tables as editors and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ...errors import InputError

_SEPARATORS = ",;\t|"
_HEAD_LINES = 100
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # or a number with three decimals
_SCAN_ID = re.compile(r"\w[\w .+()-]*")


@dataclass(frozen=True)
class Row:
    """The wanted cells of one row, and its place for error messages."""

    place: str
    cells: dict[str, str]

    def number(self, column: str) -> float:
        """A comma is a decimal mark; `check_decimal_marks` refuses where it may not be."""
        try:
            value = float(self.cells[column].replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(column, "is not a number such as 12 or 0.5")
        return value

    def whole_number(self, column: str) -> int:
        match = re.fullmatch(r"(\d{1,9})([.,]00?)?", self.cells[column])
        if match is None:
            raise self.fault(column, "is not a whole number from 0, in plain digits")
        return int(match[1])

    def fault(self, column: str, cause: str) -> InputError:
        return InputError(f"{self.place}: {column} {self.cells[column]!r} {cause}.")


def check_decimal_marks(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """Refuse a number such as 1,250, unless the table shows that it is not in the thousands."""
    cells = [(row, column, row.cells[column]) for row in rows for column in columns]
    plain = [text for _, _, text in cells if not _GROUPED.fullmatch(text)]
    marks = {mark for mark in ",." if any(mark in text for text in plain)}
    if not marks and not any(re.fullmatch(r"[+-]?\d{3,}", text) for text in plain):
        marks = {"."}
    for row, column, text in cells:
        if _GROUPED.fullmatch(text) and text[-4] not in marks:
            readings = f"{text[:-4]}{text[-3:]} or {text[:-4]}.{text[-3:]}0"
            raise row.fault(column, f"may be grouped in thousands. Write {readings}")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from error


def read_list(path: Path) -> list[str]:
    """The distinct lines that are not blank, in order."""
    return list(dict.fromkeys(filter(None, map(str.strip, read_text(path).splitlines()))))


def read_scan_ids(path: Path) -> list[str]:
    """Ids become file names, so none may hold a path."""
    scan_ids = read_list(path)
    for scan_id in scan_ids:
        if not _SCAN_ID.fullmatch(scan_id):
            raise InputError(f"{path}: {scan_id!r} is not a scan id. Give one plain name a line.")
    return scan_ids


def read_table(path: Path, columns: Sequence[str], others: bool = False) -> list[Row]:
    """The rows under the first line that names all `columns`, with its `others` if wanted."""
    lines = read_text(path).split("\n")
    for (top, line), separator in product(enumerate(lines[:_HEAD_LINES], 1), _SEPARATORS):
        header = [
            re.sub(r"[\s-]+", "_", name.strip(' "').lower()) for name in line.split(separator)
        ]
        if set(columns) <= set(header):
            if any(header.count(column) > 1 for column in columns):
                raise InputError(f"{path}, line {top}: the header repeats a column.")
            rows = _split_rows(path, lines, top, separator)
            wanted = [name for name in header if name] if others else columns
            return [_pick(place, cells, header, wanted) for place, cells in rows if any(cells)]
    raise InputError(f"{path}: needs a header row with the columns {', '.join(columns)}.")


def _split_rows(
    path: Path, lines: list[str], top: int, separator: str
) -> Iterator[tuple[str, list[str]]]:
    # Strict, or a stray quote would swallow the rows after it.
    body = (f"{line}\n" for line in lines[top:])
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    place = f"{path}, line {top + 1}"
    try:
        for cells in reader:
            yield place, [cell.strip() for cell in cells]
            place = f"{path}, line {top + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{place}: a quote is stray or not closed ({error}).") from error


def _pick(place: str, cells: list[str], header: list[str], columns: Sequence[str]) -> Row:
    if any(cells[len(header) :]):
        raise InputError(
            f"{place}: more cells than the header has. Quote text that holds the separator."
        )
    named = dict(zip(header, cells, strict=False))
    return Row(place, {column: named.get(column, "") for column in columns})
