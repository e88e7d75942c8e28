"""objects.csv: a row for each true object. docs/analysis.md has the columns."""

import csv
from collections.abc import Iterable, Sequence
from math import isnan
from pathlib import Path
from typing import Any

from ..io.files import atomic_path
from ..scoring.boxes import volumes
from .assessment import Assessment

_FORMULA_STARTS = (*"=+-@", *"\uff1d\uff0b\uff0d\uff20")  # and their full-width forms


def write_spreadsheet(path: Path, runs: Sequence[Assessment]) -> None:
    objects = runs[0].objects
    columns: dict[str, Iterable[Any]] = {
        "scan": [each.scan_id for each in objects],
        "object_id": [each.object_id for each in objects],
        "class": [each.label for each in objects],
        "volume": [round(float(volumes(each.box)), 6) for each in objects],
    }
    for prefix, assessed in zip(("", "other_"), runs, strict=False):
        columns |= {prefix + name: cells for name, cells in _run_columns(assessed).items()}
    columns["references"] = [" | ".join(map(" ".join, each.references)) for each in objects]
    # Excel needs the byte order mark to read UTF-8.
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))


def _run_columns(assessed: Assessment) -> dict[str, Iterable[Any]]:
    findings = assessed.findings
    return {
        "IoU": assessed.ious.tolist(),
        "outcome": [finding.outcome for finding in findings],
        "predicted_class": [finding.label for finding in findings],
        "objectness": [round(float(finding.objectness), 6) for finding in findings],
        "caption": [finding.match.caption for finding in findings],
        **{
            key if score.is_mean else f"sentence_{key}": assessed.values(key).tolist()
            for key, score in assessed.scores.items()
        },
    }


def _cell(value: str | float) -> str | float:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return "" if isnan(value) else value
