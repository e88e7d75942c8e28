"""Writing scans into a prepared folder, and knowing which are already there.

A scan is finished once its marker exists and its files have the marker's checksums. The marker is
removed first and written last, and holds a fingerprint of the scan's inputs and options. Files
that come out as they were are left alone, so a job that reads them goes on.
"""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...io.files import atomic_path, fingerprint, read_json, write_json
from ..checksums import file_checksum
from ..prepared import FORMAT_VERSION, PAPER_NETWORK, Kind, PreparedFolder, ScanRecord
from .source import ScanSource

Marker = dict[str, Any]  # `fingerprint` and `checksums`, and `record` and `notes` or a network


def _fingerprint(source: ScanSource) -> str:
    return fingerprint(FORMAT_VERSION, source, files=source.files)


def write_array(path: Path, array: np.ndarray) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(array.data)


@dataclass(frozen=True)
class ScanStore:
    folder: PreparedFolder
    indexes: Sequence[Path] = ()  # removed before any scan gets other content than it had

    def finished(self, source: ScanSource) -> Marker | None:
        return self._sound("scans", source.scan_id, _fingerprint(source))

    def has_features(self, scan_id: str, stamp: str) -> bool:
        return self._sound("multiview", scan_id, stamp) is not None

    def convert(self, source: ScanSource) -> Marker:
        stamp = _fingerprint(source)  # before reading, in case they change meanwhile
        scan, scan_id = source.read(), source.scan_id
        if not len(scan.points) or not np.isfinite(scan.points).all():
            raise InputError(f"{source.files[0]}: has no points, or points that are not finite.")

        positions = {item["object_id"] + 1: n for n, item in enumerate(scan.objects, start=1)}
        distinct, inverse = np.unique(scan.instances, return_inverse=True)
        instances = np.array([positions.get(n, 0) for n in distinct.tolist()], "<i4")[inverse]
        points = np.ascontiguousarray(scan.points, "<f4")
        if zlib.crc32(points.data) != self._former("scans", "points", scan_id):
            self._marker("multiview", scan_id).unlink(missing_ok=True)
            self.folder.multiview(scan_id).unlink(missing_ok=True)  # it went with the old rows
        record = ScanRecord(
            scan_id=scan_id, num_points=len(instances), labelled=scan.labelled, objects=scan.objects
        )
        marker = {"fingerprint": stamp, "record": record, "notes": scan.notes}
        return self._write("scans", scan_id, {"points": points, "instances": instances}, marker)

    def write_features(
        self, scan_id: str, features: np.ndarray, stamp: str, network: dict[str, Any]
    ) -> None:
        marker: Marker = {"fingerprint": stamp}
        if network != PAPER_NETWORK:
            marker["image_network"] = network
        features = np.ascontiguousarray(features, "<f4")
        self._write("multiview", scan_id, {"multiview": features}, marker)

    def record(self, marker: Marker) -> ScanRecord:
        """With what is known of all the scan's files, whichever conversion wrote them."""
        features = self._read("multiview", marker["record"]["scan_id"])
        known = {"checksums": marker["checksums"] | features.get("checksums", {})}
        if "image_network" in features:
            known["image_network"] = features["image_network"]
        return marker["record"] | known

    def _write(
        self, group: str, scan_id: str, arrays: dict[Kind, np.ndarray], marker: Marker
    ) -> Marker:
        checksums = {kind: zlib.crc32(array.data) for kind, array in arrays.items()}
        former = {kind: self._former(group, kind, scan_id) for kind in arrays}
        # An index that knows of no features takes any that it finds for the paper's.
        as_assumed = former == {"multiview": None} and "image_network" not in marker
        if former != checksums and not as_assumed:
            for path in self.indexes:
                path.unlink(missing_ok=True)
        self._marker(group, scan_id).unlink(missing_ok=True)
        for kind, array in arrays.items():
            if file_checksum(path := self.folder.array(kind, scan_id)) != checksums[kind]:
                write_array(path, array)
        write_json(self._marker(group, scan_id), marker := marker | {"checksums": checksums})
        return marker

    def _former(self, group: str, kind: Kind, scan_id: str) -> int | None:
        """The checksum of what the folder's indexes take the file to hold."""
        checksums = self._read(group, scan_id).get("checksums")
        return checksums[kind] if checksums else file_checksum(self.folder.array(kind, scan_id))

    def _sound(self, group: str, scan_id: str, stamp: str) -> Marker | None:
        marker = self._read(group, scan_id)
        if marker.get("fingerprint") != stamp or "checksums" not in marker:
            return None
        found = {k: file_checksum(self.folder.array(k, scan_id)) for k in marker["checksums"]}
        return marker if found == marker["checksums"] else None

    def _read(self, group: str, scan_id: str) -> Marker:
        with suppress(InputError):
            if isinstance(marker := read_json(self._marker(group, scan_id)), dict):
                return marker
        return {}

    def _marker(self, group: str, scan_id: str) -> Path:
        return self.folder.root / "finished" / group / f"{scan_id}.json"
