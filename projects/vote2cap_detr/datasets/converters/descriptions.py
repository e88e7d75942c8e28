"""Descriptions of objects, from ScanRefer's JSON or from a table."""

from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...io.files import read_json
from ...text.tokenize import tokenize
from .tables import read_table


class Description(NamedTuple):
    scan_id: str
    object_id: int
    tokens: list[str]
    place: str  # the file and record, for error messages


def scanrefer_name(split: str, suffix: str) -> str:
    return f"ScanRefer_filtered_{split}{suffix}"


def read_scanrefer(path: Path) -> list[Description]:
    records = read_json(path)
    if not isinstance(records, list):
        raise InputError(f"{path}: not a list of ScanRefer records.")
    return [_from_record(record, f"{path}, record {n}") for n, record in enumerate(records, 1)]


def _from_record(record: object, place: str) -> Description:
    match record:
        case {"scene_id": str(scan_id), "object_id": object_id, "token": list(tokens)}:
            if str(object_id).isdecimal() and all(isinstance(token, str) for token in tokens):
                return Description(scan_id, int(object_id), tokens, place)
    raise InputError(f"{place}: needs a scene_id, a whole object_id and a token list of strings.")


def read_description_table(path: Path, object_column: str, text_column: str) -> list[Description]:
    return [
        Description(
            row.cells["scan_id"],
            row.whole_number(object_column),
            tokenize(row.cells[text_column]),
            row.place,
        )
        for row in read_table(path, ("scan_id", object_column, text_column))
    ]
