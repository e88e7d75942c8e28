"""The layout of a prepared data folder, shared by the converters and the data sets."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from ..errors import InputError
from ..io.files import read_json

FORMAT_VERSION = 1

SCANNET_CLASSES = (
    "cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf", "picture",
    "counter", "desk", "curtain", "refrigerator", "shower curtain", "toilet", "sink", "bathtub",
    "others",
)  # fmt: skip


class ObjectRecord(TypedDict):
    object_id: int  # the source's own number
    label: int  # index into the index file's classes
    box: list[float]  # centre and size, in metres
    descriptions: list[list[str]]  # tokens as given; may be empty


class ScanRecord(TypedDict):
    scan_id: str
    num_points: int
    labelled: bool  # False for ScanNet's test scans, whose objects are unknown
    objects: list[ObjectRecord]


class IndexMetainfo(TypedDict):
    format_version: int
    classes: list[str]


class Index(TypedDict):
    """One split of one data set, as an mmengine annotation file."""

    metainfo: IndexMetainfo
    data_list: list[ScanRecord]


def read_index(path: str | Path) -> Index:
    """An index of this release's format, with at least one scan."""
    match index := read_json(path):
        case {"metainfo": {"format_version": version}} if version != FORMAT_VERSION:
            raise InputError(
                f"{path}: has format version {version}, not {FORMAT_VERSION}. Run "
                "tools/create_data.py again."
            )
        case {"metainfo": {"format_version": _, "classes": list()}, "data_list": list(scans)}:
            if not scans:
                raise InputError(f"{path}: the split has no scans.")
            return index
    raise InputError(f"{path}: not an index that tools/create_data.py wrote.")


@dataclass(frozen=True)
class PreparedFolder:
    root: Path

    def index(self, source: str, split: str) -> Path:
        """An `Index`. Source `scannet` lists every scan of the split, without descriptions."""
        return self.root / f"{source}_{split}.json"

    def vocabulary(self, source: str) -> Path:
        return self.root / f"{source}_vocabulary.json"

    def points(self, scan_id: str) -> Path:
        """Raw float32 [N, 9]: xyz in metres, rgb in 0..255, normal."""
        return self.root / "points" / f"{scan_id}.bin"

    def instances(self, scan_id: str) -> Path:
        """Raw int32 [N]: 1 + the position of the point's object in `objects`, or 0."""
        return self.root / "instances" / f"{scan_id}.bin"

    def multiview(self, scan_id: str) -> Path:
        """Raw float32 [N, 128], row for row with the points. Optional."""
        return self.root / "multiview" / f"{scan_id}.bin"
