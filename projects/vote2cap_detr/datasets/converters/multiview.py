"""The Scan2Cap layout's multi-view features: one [N, 128] array per scan, in an HDF5 file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ...errors import InputError
from ...io.files import fingerprint
from ..prepared import COLUMNS, FORMAT_VERSION, PAPER_NETWORK
from .parallel import map_scans
from .scan2cap_scan import Scan2CapScan
from .source import ScanSource
from .store import ScanStore

CHANNELS = COLUMNS["multiview"]

_SCANS_COMPARED = 5
_ROWS_COMPARED = 10_000
_MAX_ROUGHNESS = 0.95  # shuffled rows give 1


@dataclass(frozen=True)
class MultiviewFile:
    path: Path

    def check(self, sources: Sequence[ScanSource]) -> None:
        scans = [source for source in sources if isinstance(source, Scan2CapScan)]
        if len(scans) < len(sources):
            raise InputError(
                f"{self.path}: its rows go with the points of the Scan2Cap layout, not with "
                "ScanNet as downloaded. Give --scannet the scannet_data folder it was made from."
            )
        with self._open() as file:
            missing = [scan.scan_id for scan in scans if scan.scan_id not in file]
            if missing:
                raise InputError(
                    f"{self.path}: lacks {len(missing)} of the {len(scans)} scans, "
                    f"such as {missing[0]}."
                )
            for scan in scans:
                shape, wanted = getattr(file[scan.scan_id], "shape", ()), len(scan.points())
                if shape != (wanted, CHANNELS):
                    raise InputError(
                        f"{self.path}: {scan.scan_id} has shape {shape}, not {(wanted, CHANNELS)}, "
                        f"so it does not belong to {scan.files[0]}."
                    )
            # Most scans have 50,000 rows in any sampling, so the shape alone proves little.
            for scan in scans[:: -(-len(scans) // _SCANS_COMPARED)]:
                xyz, features = scan.points()[:_ROWS_COMPARED, :3], file[scan.scan_id]
                if looks_shuffled(xyz, features[:_ROWS_COMPARED]):
                    raise InputError(
                        f"{self.path}: the features of {scan.scan_id} do not belong to "
                        f"{scan.files[0]}: neighbouring points are no more alike than distant "
                        "ones. Features hold only for the sampling that they were computed from."
                    )

    def finished(self, store: ScanStore, scan_id: str) -> bool:
        return store.has_features(scan_id, self._fingerprint())

    def convert(self, store: ScanStore, sources: Sequence[ScanSource], workers: int | None) -> None:
        scan_ids = [scan.scan_id for scan in sources]
        map_scans(partial(self._convert, store), scan_ids, "Multi-view features", workers)

    def _convert(self, store: ScanStore, scan_id: str) -> None:
        stamp = self._fingerprint()
        with self._open() as file:
            features = file[scan_id][:]
        if not np.isfinite(features).all():
            raise InputError(f"{self.path}: {scan_id} has features that are not finite.")
        store.write_features(scan_id, features, stamp, PAPER_NETWORK)

    def _open(self) -> Any:
        import h5py

        if not self.path.is_file():
            raise InputError(f"{self.path}: no such file. ScanNet does not ship it (docs/data.md).")
        try:
            return h5py.File(self.path, "r")
        except OSError as error:
            raise InputError(f"{self.path}: not a readable HDF5 file ({error}).") from error

    def _fingerprint(self) -> str:
        return fingerprint(FORMAT_VERSION, self.path.resolve(), files=[self.path])


def looks_shuffled(xyz: np.ndarray, features: np.ndarray) -> bool:
    """Whether features [N, C] differ as much between nearest points [N, 3] as between any two."""
    if len(xyz) < 2 or not np.isfinite(xyz).all():
        return False
    nearest = KDTree(xyz).query(xyz, k=2)[1][:, 1]
    anyone = np.random.default_rng(0).permutation(len(xyz))
    near, far = (np.abs(features - features[rows]).mean() for rows in (nearest, anyone))
    return bool(near > _MAX_ROUGHNESS * far)
