"""Descriptions of objects, from ScanRefer's JSON or from a table."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple, TypedDict

from pydantic import PlainValidator

from ...io.files import read_json
from ...io.validation import validate
from .tables import read_table


class Description(NamedTuple):
    scan_id: str
    object_id: int
    tokens: list[str]
    place: str  # the file and record, for error messages


def _whole_number(value: object) -> int:
    if not str(value).isdecimal():
        raise ValueError(f"must be a whole number from 0, not {value!r:.80}")
    return int(str(value))


class _ScanReferRecord(TypedDict):
    scene_id: str
    object_id: Annotated[int, PlainValidator(_whole_number)]  # ScanRefer writes it as a string
    token: list[str]


def scanrefer_name(split: str, suffix: str) -> str:
    return f"ScanRefer_filtered_{split}{suffix}"


def read_scanrefer(path: Path) -> list[Description]:
    records = validate(read_json(path), list[object], path)
    return [_from_record(record, f"{path}, record {n}") for n, record in enumerate(records, 1)]


def _from_record(unchecked: object, place: str) -> Description:
    record = validate(unchecked, _ScanReferRecord, place)
    return Description(record["scene_id"], record["object_id"], record["token"], place)


def read_description_table(
    path: Path, object_column: str, text_column: str, tokenize: Callable[[str], list[str]]
) -> list[Description]:
    return [
        Description(
            row.cells["scan_id"],
            row.whole_number(object_column),
            tokenize(row.cells[text_column]),
            row.place,
        )
        for row in read_table(path, ("scan_id", object_column, text_column))
    ]
