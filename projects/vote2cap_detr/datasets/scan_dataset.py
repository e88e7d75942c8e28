"""Prepared scans with their boxes and descriptions."""

import pickle
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from mmdet3d.registry import DATASETS
from mmengine.dataset import BaseDataset

from ..errors import InputError
from ..io.vocabulary import read_vocabulary
from ..text.vocabulary import Sentence, Vocabulary
from .integrity import HeldIndex, ScanFiles
from .prepared import COLUMNS, Index, PreparedFolder, ScanRecord, read_index
from .sampler import Draw
from .transforms import numpy_seed

_HOW_TO_PREPARE = """\
Get ScanNet (https://github.com/ScanNet/ScanNet) and ScanRefer
(https://github.com/daveredrum/ScanRefer), then prepare them:

    python tools/create_data.py scanrefer --scannet DIR --annotations DIR --out-dir {root}

Or name a prepared folder with --data-root. docs/data.md has the details, also for Nr3D and your
own scans. `bash tools/quickstart.sh` needs no download."""


class _ReadAgainError(Exception):
    """A scan's files are sound, but were written to or replaced since they were last checked."""


@DATASETS.register_module()
class ScanDataset(BaseDataset):
    """One split of a folder that `tools/create_data.py` prepared.

    Args:
        data_root: The folder.
        split: `train`, `val` or `test`.
        source: Whose index to read; `scannet` lists all scans, without descriptions.
        multiview: Whether each point also carries its multi-view features.
        box_type_3d: Read by mmdet3d's inference functions. Boxes are always of this type.
    """

    SOURCE: ClassVar[str] = "scannet"

    def __init__(
        self,
        data_root: str,
        split: str,
        source: str | None = None,
        multiview: bool = False,
        box_type_3d: str = "Depth",
        **kwargs: Any,
    ) -> None:
        self.folder = PreparedFolder(Path(data_root))
        self.source = source or self.SOURCE
        self.split = split
        self.multiview = multiview
        ann_file = self.folder.index(self.source, split).name
        super().__init__(ann_file, data_root=str(data_root), data_prefix={}, **kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        index = self._read_index()
        self._metainfo["classes"] = index["metainfo"]["classes"]
        scans = index["data_list"]
        [(scan_id, count)] = Counter(scan["scan_id"] for scan in scans).most_common(1)
        if count > 1:
            raise InputError(f"{self.ann_file}: lists the scan {scan_id} {count} times.")
        kinds = [kind for kind in COLUMNS if self.multiview or kind != "multiview"]
        path = Path(self.ann_file)
        self._files = {scan["scan_id"]: ScanFiles(path, scan, kinds) for scan in scans}
        return [self._data_info(scan) for scan in scans]

    def __getitem__(self, index: int) -> Any:
        while True:
            seeded = numpy_seed(index.seed) if isinstance(index, Draw) else nullcontext()
            with seeded, suppress(_ReadAgainError):
                return super().__getitem__(int(index))

    def prepare_data(self, idx: int) -> Any:
        info = self.get_data_info(idx)
        try:
            return self.pipeline(info)
        finally:  # after the read, so that no change slips between the two
            if not self._files[info["scan_id"]].stayed_sound():
                raise _ReadAgainError

    def descriptions(self) -> list[list[Sentence]]:
        """The descriptions of each described object."""
        objects = (
            item for scan in range(len(self)) for item in self.get_data_info(scan)["objects"]
        )
        return [item["descriptions"] for item in objects if item["descriptions"]]

    def vocabulary(self) -> Vocabulary:
        return read_vocabulary(self.folder.vocabulary(self.source))

    def held_index(self) -> HeldIndex:
        return HeldIndex(Path(self.ann_file), self._files.values())

    def _serialize_data(self) -> tuple[np.ndarray, np.ndarray]:
        """As mmengine does, but without its half second of garbage collection per data set."""
        records = [pickle.dumps(record) for record in self.data_list]
        self.data_list.clear()
        return np.frombuffer(b"".join(records), np.uint8), np.cumsum([*map(len, records)])

    def _read_index(self) -> Index:
        path = Path(self.ann_file)
        if not path.is_file():
            raise InputError(f"{path} is missing.\n{_HOW_TO_PREPARE.format(root=self.folder.root)}")
        return read_index(path)

    def _data_info(self, scan: ScanRecord) -> dict[str, Any]:
        scan_id = scan["scan_id"]
        return {
            **scan,
            "lidar_points": {"lidar_path": str(self.folder.points(scan_id))},
            "instances_path": str(self.folder.instances(scan_id)),
            "multiview_path": str(self.folder.multiview(scan_id)) if self.multiview else None,
        }


@DATASETS.register_module()
class ScanReferDataset(ScanDataset):
    """The ScanNet scans that ScanRefer describes."""

    SOURCE = "scanrefer"


@DATASETS.register_module()
class Nr3DDataset(ScanDataset):
    """The ScanNet scans that Nr3D describes."""

    SOURCE = "nr3d"
