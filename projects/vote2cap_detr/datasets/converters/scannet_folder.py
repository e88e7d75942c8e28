"""Finding ScanNet's splits and scans, in either layout."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ...errors import InputError
from .nyu40 import LABEL_TABLE, read_label_table
from .scan2cap_scan import VERTICES_ENDING, Scan2CapScan
from .scannet_scan import LabelledScan, ScanFiles, UnlabelledScan
from .source import Sampling, ScanSource
from .tables import read_scan_ids


def split_list_name(split: str) -> str:
    return f"scannetv2_{split}.txt"


class ScanNetFolder:
    """ScanNet as downloaded (`root/scans`), or in the Scan2Cap layout (`root/scannet_data`).

    `root` may also be that inner folder. Split lists and the label table come from `meta_dir`,
    or else from beside the scans or the annotations.
    """

    def __init__(
        self, root: Path, annotations: Path, meta_dir: Path | None, sampling: Sampling
    ) -> None:
        for folder in filter(None, (root, meta_dir)):
            if not folder.is_dir():
                raise InputError(f"{folder}: no such folder.")
        root = root.resolve()
        self.sampling = sampling
        self.arrays = next(
            (path for path in (root, root / "scannet_data") if _holds_arrays(path)), None
        )
        inner = root == self.arrays or (root.name == "scans" and not (root / "scans").is_dir())
        self.root = root.parent if inner else root
        if self.arrays is None and not (self.root / "scans").is_dir():
            raise InputError(
                f"{root}: holds neither ScanNet's scans/ nor the Scan2Cap layout's "
                f"*{VERTICES_ENDING} files."
            )
        places = (meta_dir, root, self.root, self.root / "meta_data", annotations)
        self.meta_dirs = list(dict.fromkeys(filter(None, places)))

    def find(self, name: str) -> Path | None:
        return next((path / name for path in self.meta_dirs if (path / name).is_file()), None)

    def require(self, name: str) -> Path:
        path = self.find(name)
        if path is None:
            raise InputError(
                f"{name} is in none of {', '.join(map(str, self.meta_dirs))}. "
                "Name its folder with --meta-dir."
            )
        return path

    def split(self, split: str) -> Sequence[ScanSource]:
        listing = self.require(split_list_name(split))
        scans = [self._scan(scan_id) for scan_id in read_scan_ids(listing)]
        if not scans:
            raise InputError(f"{listing}: lists no scan, so the {split} split would be empty.")
        missing = [scan for scan in scans if not all(path.is_file() for path in scan.files)]
        if missing:
            example = next(path for path in missing[0].files if not path.is_file())
            raise InputError(
                f"{listing}: {len(missing)} of its {len(scans)} scans are missing or incomplete, "
                f"such as {example}. Download them, or list only the scans that you have."
            )
        return scans

    def has_split(self, split: str) -> bool:
        """Whether any of its scans is on disk."""
        listing = self.find(split_list_name(split))
        scan_ids = read_scan_ids(listing) if listing else []
        return any(self._scan(scan_id).files[0].is_file() for scan_id in scan_ids)

    def _scan(self, scan_id: str) -> ScanSource:
        if self.arrays is not None:
            return Scan2CapScan(scan_id, self.arrays, self.meta_dirs)
        if (folder := self.root / "scans_test" / scan_id).is_dir():
            return UnlabelledScan(scan_id, ScanFiles.in_folder(folder).mesh, self.sampling)
        paths = ScanFiles.in_folder(self.root / "scans" / scan_id)
        return LabelledScan(scan_id, paths, self._nyu40_ids, self.sampling)

    @cached_property
    def _nyu40_ids(self) -> dict[str, int]:
        return read_label_table(self.require(LABEL_TABLE))


def _holds_arrays(folder: Path) -> bool:
    return any(folder.glob(f"*{VERTICES_ENDING}"))
