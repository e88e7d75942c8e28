"""Lists and tables as editors and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError

_SEPARATORS = ",;\t|"
_SCAN_ID = re.compile(r"\w[\w .+()-]*")


@dataclass(frozen=True)
class Row:
    """The wanted cells of one row, and its place for error messages."""

    place: str
    cells: dict[str, str]

    def number(self, column: str) -> float:
        try:
            value = float(self.cells[column])
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(column, "is not a number such as 12 or 0.5")
        return value

    def whole_number(self, column: str) -> int:
        value = self.number(column)
        if not value.is_integer() or not 0 <= value < 2**31:
            raise self.fault(column, "is not a whole number from 0")
        return int(value)

    def fault(self, column: str, cause: str) -> InputError:
        return InputError(f"{self.place}: {column} {self.cells[column]!r} {cause}.")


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


def read_table(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows under the first line that names all `columns`. Other columns are ignored."""
    text = read_text(path)
    for separator in _SEPARATORS:
        lines = _split_rows(path, text, separator)
        for _, cells in lines:
            header = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]
            if set(columns) <= set(header):
                return [_pick(place, row, header, columns) for place, row in lines if any(row)]
    raise InputError(f"{path}: needs a header row with the columns {', '.join(columns)}.")


def _split_rows(path: Path, text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield f"{path}, line {reader.line_num}", [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.") from error


def _pick(place: str, cells: list[str], header: list[str], columns: Sequence[str]) -> Row:
    if any(cells[len(header) :]):
        raise InputError(
            f"{place}: more cells than the header has. Quote text that holds the separator."
        )
    named = dict(zip(header, cells, strict=False))
    return Row(place, {column: named.get(column, "") for column in columns})
