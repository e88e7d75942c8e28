"""One scan in the `scannet_data` folder that Scan2Cap, ScanRefer and their successors prepare."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..prepared import ObjectRecord
from .nyu40 import class_label
from .scannet_scan import read_alignment
from .source import SourceScan

VERTICES_ENDING = "_aligned_vert.npy"


@dataclass(frozen=True)
class Scan2CapScan:
    """Its rows stay as they are, because multi-view features go with them row for row."""

    scan_id: str
    folder: Path
    meta_dirs: Sequence[Path] = field(default=(), repr=False)  # `read` does not depend on them

    @property
    def files(self) -> list[Path]:
        endings = (VERTICES_ENDING, "_ins_label.npy", "_aligned_bbox.npy")
        return [self.folder / f"{self.scan_id}{ending}" for ending in endings]

    @property
    def raw_file(self) -> Path:
        """Its points before the alignment, or else ScanNet's file that holds the alignment."""
        if _marks_test_scan(self._boxes()):  # which is never aligned
            return self.files[0]
        unaligned, info = self.folder / f"{self.scan_id}_vert.npy", f"{self.scan_id}.txt"
        places = (info, f"{self.scan_id}/{info}", f"scans/{self.scan_id}/{info}")
        paths = (unaligned, *(folder / place for folder in self.meta_dirs for place in places))
        if found := next(filter(Path.is_file, paths), None):
            return found
        raise InputError(
            f"{unaligned} is missing, and the frames' poses go with those unaligned points. In "
            f"its place, name a folder with ScanNet's scans/{self.scan_id}/{info} as --meta-dir."
        )

    def raw_positions(self) -> np.ndarray:
        path, aligned = self.raw_file, self.points()
        if path.suffix == ".txt":
            alignment = read_alignment(path)
            return np.linalg.solve(alignment[:3, :3], (aligned[:, :3] - alignment[:3, 3]).T).T
        raw = _open_array(path, aligned.shape)
        if not np.array_equal(raw[:, 3:6], aligned[:, 3:6]):
            raise InputError(f"{path}: holds another sample of the scan than {self.files[0]}.")
        return raw[:, :3]

    def object_ids(self) -> range | None:
        """Walls and objects that lost their points leave no trace, so gaps count as objects."""
        boxes = self._boxes()
        if _marks_test_scan(boxes):
            return None
        return range(int(max(self._instances().max(initial=0), boxes[:, 7].max(initial=-1) + 1)))

    def read(self) -> SourceScan:
        boxes = self._boxes()
        objects = [
            ObjectRecord(object_id=int(object_id), label=label, box=box, descriptions=[])
            for *box, nyu40_id, object_id in boxes.tolist()
            if (label := class_label(int(nyu40_id))) is not None
        ]
        return SourceScan(self.points(), self._instances(), objects, not _marks_test_scan(boxes))

    def points(self) -> np.ndarray:
        return _open_array(self.files[0], (None, 9))

    def _instances(self) -> np.ndarray:
        return _open_array(self.files[1], (len(self.points()),))

    def _boxes(self) -> np.ndarray:
        """[K, 8]: centre, size, NYU40 id, object id."""
        boxes = _open_array(self.files[2], (None, 8))
        if not np.isfinite(boxes).all():
            raise InputError(f"{self.files[2]}: holds values that are not finite.")
        return boxes


def _marks_test_scan(boxes: np.ndarray) -> bool:
    return len(boxes) == 1 and not boxes.any()


def _open_array(path: Path, shape: tuple[int | None, ...]) -> np.ndarray:
    """Mapped, so that no pickle is read and a header cannot claim more than the file holds."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path}: not a whole NPY file of numbers ({error}).") from error
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in "fiu":
        wanted = " × ".join("N" if size is None else str(size) for size in shape)
        raise InputError(f"{path}: holds {array.dtype} {array.shape}, not {wanted} numbers.")
    return np.asarray(array)
