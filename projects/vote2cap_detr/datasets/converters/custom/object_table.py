"""Boxes from `objects.csv`."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ....errors import InputError
from ..tables import Row, check_decimal_marks, read_table
from .boxes import DrawnBox
from .labels import AngleUnit, Classes, Labels

_LENGTHS = ("x", "y", "z", "size_x", "size_y", "size_z")
_COLUMNS = ("scan_id", "object_id", "class", *_LENGTHS)

_TURN = r"(?:yaw|heading|angle|rotation|rot|theta|orientation)"
_ANGLE_COLUMN = re.compile(  # without what separates its words
    rf"(?:b?box)?(?:{_TURN}+|(?:r|{_TURN})(?P<after>[xyz])|(?P<before>[xyz]){_TURN})"
    r"(?:in)?(?:(?P<degrees>deg(?:rees?)?|°)|(?P<radians>rad(?:ians?)?))?"
)
_OTHER_TURN = re.compile(
    rf"(?:^|_)(?:{_TURN}s?|pitch|roll|azimuth|euler|quat(?:ernion)?|q_?[xyz])(?:$|[^a-z])"
)


class _AngleColumn(NamedTuple):
    name: str
    axis: str | None  # None for the one that is up
    degrees: bool | None  # None if the name does not say


def read_object_table(path: Path, classes: Classes | None = None) -> Labels:
    """Without `classes`, only the lengths are needed, and boxes are numbered in their order."""
    rows = read_table(path, _COLUMNS if classes else _LENGTHS, others=True)
    columns = _angle_columns(path, rows)
    check_decimal_marks(rows, _LENGTHS)
    found: dict[str, dict[int, DrawnBox]] = defaultdict(dict)
    for number, row in enumerate(rows):
        scan_id, box = row.cells.get("scan_id", ""), _box(row, number, classes, columns)
        if found[scan_id].setdefault(box.object_id, box) is not box:
            raise row.fault("object_id", f"appears twice in {scan_id}")
    boxes = {scan_id: sorted(each.values()) for scan_id, each in found.items()}

    named = {column.degrees for column in columns if column.degrees is not None}
    if len(named) > 1:
        raise InputError(f"{path}: has angles in both degrees and radians. Keep one.")
    angles = (angle for each in boxes.values() for box in each for angle in box.turns)
    unit = AngleUnit(*named) if named else AngleUnit.guess(angles)
    name = columns[0].name if columns else "yaw"
    return Labels(path, boxes, unit, f"Name the column {name}_deg or {name}_rad")


def _angle_columns(path: Path, rows: list[Row]) -> list[_AngleColumn]:
    columns, ignored = [], []
    for name in rows[0].cells if rows else ():
        if name in _COLUMNS or not any(row.cells[name].strip("0.,-") for row in rows):
            continue
        if match := _ANGLE_COLUMN.fullmatch(re.sub(r"[_./()\[\]]", "", name)):
            degrees = True if match["degrees"] else False if match["radians"] else None
            columns.append(_AngleColumn(name, match["after"] or match["before"], degrees))
        elif _OTHER_TURN.search(name):
            raise InputError(
                f"{path}: the column {name} seems to turn the boxes in a way that is not read. "
                "Give a yaw column or the enclosing boxes; if it does not turn them, remove it."
            )
        else:
            ignored.append(name)
    if ignored:
        print(f"{path}: ignoring the columns {', '.join(ignored)}.")
    return columns


def _box(row: Row, number: int, classes: Classes | None, columns: list[_AngleColumn]) -> DrawnBox:
    x, y, z, size_x, size_y, size_z = map(row.number, _LENGTHS)
    for name in _LENGTHS[3:]:
        if row.number(name) <= 0:
            raise row.fault(name, "must be above 0")
    turning = [column for column in columns if row.cells[column.name] and row.number(column.name)]
    if len(turning) > 1:  # programs differ in their order
        raise InputError(
            f"{row.place}: both {turning[0].name} and {turning[1].name} turn the box. Give one "
            "angle, or the enclosing box."
        )
    about = defaultdict(float, {column.axis: row.number(column.name) for column in turning})
    return DrawnBox(
        row.whole_number("object_id") if classes else number,
        classes.label(row.cells["class"], row.place) if classes else 0,
        centre=(x, y, z),
        size=(size_x, size_y, size_z),
        angles=(about["x"], about["y"], about["z"]),
        yaw=about[None],
    )
