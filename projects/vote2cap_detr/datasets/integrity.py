"""Holding a scan's files to what its index says of them, and an index to what it first said."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .checksums import FileState, file_checksum, file_state
from .prepared import Index, Kind, PreparedFolder, ScanRecord, columns_of, read_index

_SECTOR_ROWS = 13  # whole rows of points in any 512 bytes
_PROBED_ROWS = 2000
_BOX_SLACK = 0.05  # metres

# Stands in for checksums that an index lacks, so that all of a run's data sets expect the same.
_first_seen: dict[tuple[FileState | None, Path], int | None] = {}


class _File(NamedTuple):
    kind: Kind
    path: Path
    checksum: int | None


class ScanFiles:
    """The files of some `kinds` of one scan, as the `index` that holds `record` means them."""

    def __init__(self, index: Path, record: ScanRecord, kinds: Sequence[Kind]) -> None:
        self.index, self.scan_id, self.num_points = index, record["scan_id"], record["num_points"]
        if Path(self.scan_id).name != self.scan_id:
            raise InputError(f"{index}: the scan id {self.scan_id!r} is not a plain name.")
        self._columns = columns_of(record)
        folder, listed = PreparedFolder(index.parent), record.get("checksums", {})
        files = (_File(k, folder.array(k, self.scan_id), listed.get(k)) for k in kinds)
        self.files = [
            self._as_first_seen(file, record) if file.checksum is None else file for file in files
        ]
        self._states = self._verify()

    def stayed_sound(self) -> bool:
        """Whether what was read since the last check is sound. Other content is refused."""
        before, self._states = self._states, self._verify()
        return self._states == before

    def are_unchanged(self) -> bool:
        return all(file_checksum(file.path) == file.checksum for file in self.files)

    def _verify(self) -> list[FileState]:
        states = [self._state(file) for file in self.files]
        for file, state in zip(self.files, states, strict=True):
            if file_checksum(file.path, state) != file.checksum:
                raise self._fault(file, f"is damaged, or has changed since {self.index} was made")
        return states

    def _state(self, file: _File) -> FileState:
        state = file_state(file.path)
        if state is None or state.size != 4 * self._columns[file.kind] * self.num_points:
            listed = f"the {self.num_points} points that {self.index} lists"
            raise self._fault(file, f"is missing, or does not hold {listed}")
        return state

    def _as_first_seen(self, file: _File, record: ScanRecord) -> _File:
        key = file_state(self.index), file.path
        if key not in _first_seen:
            checksum = file_checksum(file.path, self._state(file))
            if damage := _plain_damage(file.kind, PreparedFolder(self.index.parent), record):
                raise self._fault(file, f"is damaged: {damage}")
            _first_seen[key] = checksum
        return file._replace(checksum=_first_seen[key])

    def _fault(self, file: _File, fault: str) -> InputError:
        flag = " with --multiview FILE or --frames DIR" if file.kind == "multiview" else ""
        return InputError(
            f"{file.path} {fault}. Run tools/create_data.py again{flag}, to mend the scan "
            f"{self.scan_id}."
        )


class HeldIndex:
    """An index as a run first saw it, since a later stage reads it anew."""

    def __init__(self, path: Path, scans: Iterable[ScanFiles]) -> None:
        self._path, self._content, self._scans = path, path.read_bytes(), list(scans)

    def check(self) -> None:
        """Refuse other points, labels or scans. Checksums and features may have been added."""
        changed = [scan.scan_id for scan in self._scans if not scan.are_unchanged()]
        # The data set itself refuses a missing index.
        if not changed and self._path.is_file() and self._path.read_bytes() != self._content:
            before, now = _labels(json.loads(self._content)), _labels(read_index(self._path))
            changed = [name for name in before | now if before.get(name) != now.get(name)]
        if changed:
            others = f", and so have {len(changed) - 1} more" if changed[1:] else ""
            raise InputError(
                f"{self._path}: the scan {changed[0]} has changed since the run began{others}. "
                "Convert the data as before and --resume, or train anew in another --work-dir."
            )


def _labels(index: Index) -> dict[str, list[object]]:
    return {scan["scan_id"]: [scan["labelled"], scan["objects"]] for scan in index["data_list"]}


def _plain_damage(kind: Kind, folder: PreparedFolder, record: ScanRecord) -> str | None:
    """What shows without a checksum. Instances are judged by the points, so those come first."""
    step = record["num_points"] // _PROBED_ROWS + 1

    def rows(kind: Kind) -> np.ndarray:
        path, dtype = folder.array(kind, record["scan_id"]), "<i4" if kind == "instances" else "<f4"
        return np.asarray(np.memmap(path, dtype, "r")).reshape(-1, columns_of(record)[kind])

    if kind == "multiview":  # points that no camera saw have zeros by right
        return None if rows(kind)[::step].any() else "it holds only zeros"
    points = rows("points")
    if kind == "points":
        blank = ~points[points[:, 0] == 0].any(axis=1)
        return "it holds rows of zeros" if blank.sum() >= min(_SECTOR_ROWS, len(points)) else None
    if not (boxes := np.array([item["box"] for item in record["objects"]])).size:
        return None
    if not (instances := rows(kind)[:, 0]).any():
        return "it holds only zeros"
    on_objects = np.flatnonzero((instances > 0) & (instances <= len(boxes)))[::step]
    own = boxes[instances[on_objects] - 1]
    inside = (abs(points[on_objects, :3] - own[:, :3]) <= own[:, 3:] / 2 + _BOX_SLACK).all(axis=1)
    if 2 * inside.sum() < len(inside):
        return "it, the points and the boxes do not belong together"
    return None
