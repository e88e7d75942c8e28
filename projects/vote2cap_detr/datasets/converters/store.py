"""Writing scans into a prepared folder, and knowing which are already there.

A scan is finished once its marker exists. The marker is removed first and written last, and
holds a fingerprint of the scan's inputs and options.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...io.files import atomic_path, read_json, write_json
from ..prepared import FORMAT_VERSION, PreparedFolder, ScanRecord
from .source import ScanSource


def fingerprint(options: object, files: Iterable[Path]) -> str:
    """Changes with any write to the files, without reading them."""
    states = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]
    return hashlib.sha256(repr((FORMAT_VERSION, options, states)).encode()).hexdigest()


def read_marker(path: Path, wanted: str) -> dict | None:
    """The marker's content, if it is whole and has the wanted fingerprint."""
    try:
        marker = read_json(path)
    except InputError:
        return None
    return marker if isinstance(marker, dict) and marker.get("fingerprint") == wanted else None


def write_array(path: Path, array: np.ndarray, dtype: str) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(array.astype(dtype, copy=False).tobytes())


def has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size


@dataclass(frozen=True)
class ScanStore:
    folder: PreparedFolder

    def finished(self, source: ScanSource) -> ScanRecord | None:
        scan_id = source.scan_id
        marker = read_marker(self._marker(scan_id), fingerprint(source, source.files))
        if marker is None:
            return None
        count = marker["record"]["num_points"]
        sizes = {self.folder.points(scan_id): 36 * count, self.folder.instances(scan_id): 4 * count}
        return marker["record"] if all(has_size(*item) for item in sizes.items()) else None

    def convert(self, source: ScanSource) -> ScanRecord:
        scan_id = source.scan_id
        stamp = fingerprint(source, source.files)  # before reading, in case they change meanwhile
        self._marker(scan_id).unlink(missing_ok=True)
        self.folder.multiview(scan_id).unlink(missing_ok=True)  # it went with the old rows
        scan = source.read()
        if not len(scan.points) or not np.isfinite(scan.points).all():
            raise InputError(f"{source.files[0]}: has no points, or points that are not finite.")

        positions = {item["object_id"] + 1: n for n, item in enumerate(scan.objects, start=1)}
        distinct, inverse = np.unique(scan.instances, return_inverse=True)
        instances = np.array([positions.get(value, 0) for value in distinct.tolist()])[inverse]
        write_array(self.folder.points(scan_id), scan.points, "<f4")
        write_array(self.folder.instances(scan_id), instances, "<i4")
        record = ScanRecord(
            scan_id=scan_id, num_points=len(instances), labelled=scan.labelled, objects=scan.objects
        )
        write_json(self._marker(scan_id), {"fingerprint": stamp, "record": record})
        return record

    def _marker(self, scan_id: str) -> Path:
        return self.folder.root / "finished" / "scans" / f"{scan_id}.json"
