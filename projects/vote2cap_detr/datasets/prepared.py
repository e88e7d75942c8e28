"""The layout of a prepared data folder, shared by the converters and the data sets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo, with_config

from ..errors import InputError
from ..io.files import read_json
from ..io.scans.limits import MAX_POINTS
from ..io.validation import validate

FORMAT_VERSION = 1

Kind = Literal["points", "instances", "multiview"]  # of a scan's files
COLUMNS: dict[Kind, int] = {"points": 9, "instances": 1, "multiview": 128}  # of 4 bytes each

# What multi-view features are from, and so how wide they are, unless their scan names another.
PAPER_NETWORK = {"type": "ENet", "width": COLUMNS["multiview"]}

SCANNET_CLASSES = (
    "cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf", "picture",
    "counter", "desk", "curtain", "refrigerator", "shower curtain", "toilet", "sink", "bathtub",
    "others",
)  # fmt: skip


def _check_label(label: int, info: ValidationInfo) -> int:
    assert info.context is not None
    if not 0 <= label < (count := info.context["num_classes"]):
        raise ValueError(f"must number one of the {count} classes, from 0, but is {label}")
    return label


def _check_num_points(count: int) -> int:
    if not 0 < count <= MAX_POINTS:
        raise ValueError(f"a scan has 1 to {MAX_POINTS:,} points, not {count:,}")
    return count


def _check_version(version: int) -> int:
    if version != FORMAT_VERSION:
        raise ValueError(
            f"has format version {version}, not {FORMAT_VERSION}. Run tools/create_data.py again"
        )
    return version


def _check_width(network: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(network.get("width"), int):
        raise ValueError("must give the width of the features")
    return network


_Metres = Annotated[float, Field(gt=-1e9, lt=1e9, allow_inf_nan=False)]


@with_config(strict=True)
class ObjectRecord(TypedDict):
    object_id: int  # the source's own number
    label: Annotated[int, AfterValidator(_check_label)]  # index into the index file's classes
    box: Annotated[list[_Metres], Field(min_length=6, max_length=6)]  # centre and size
    descriptions: list[list[str]]  # tokens as given; may be empty


@with_config(strict=True)
class ScanRecord(TypedDict):
    scan_id: str
    num_points: Annotated[int, AfterValidator(_check_num_points)]
    labelled: bool  # False for ScanNet's test scans, whose objects are unknown
    objects: list[ObjectRecord]
    checksums: NotRequired[dict[Kind, int]]  # the CRC-32 of each file
    image_network: NotRequired[Annotated[dict[str, Any], AfterValidator(_check_width)]]


def image_network_of(record: ScanRecord) -> dict[str, Any]:
    return record.get("image_network", PAPER_NETWORK)


def columns_of(record: ScanRecord) -> dict[Kind, int]:
    return COLUMNS | {"multiview": image_network_of(record)["width"]}


@with_config(strict=True)
class IndexMetainfo(TypedDict):
    format_version: Annotated[int, AfterValidator(_check_version)]
    classes: list[str]


class Index(TypedDict):
    """One split of one data set, as an mmengine annotation file."""

    metainfo: IndexMetainfo
    data_list: list[ScanRecord]


class _Outline(TypedDict):
    """An `Index` whose scans are yet to be checked against its classes."""

    metainfo: IndexMetainfo
    data_list: list[Any]


def read_index(path: str | Path) -> Index:
    """An index of this release's format, with at least one scan.

    Unknown keys are left out, since transforms would obey them.
    """
    outline = validate(read_json(path), _Outline, path)
    scans, num_classes = outline["data_list"], len(outline["metainfo"]["classes"])
    if not scans:
        raise InputError(f"{path}: the split has no scans.")
    for n, scan in enumerate(scans):  # in place: a second copy would double the garbage collection
        place = f"{path}: entry {n} of data_list"
        scans[n] = validate(scan, ScanRecord, place, num_classes=num_classes)
    return Index(metainfo=outline["metainfo"], data_list=scans)


def read_points(path: str | Path) -> np.ndarray:
    """One of `PreparedFolder.points`."""
    return np.fromfile(path, "<f4").reshape(-1, COLUMNS["points"])


@dataclass(frozen=True)
class PreparedFolder:
    root: Path

    def index(self, source: str, split: str) -> Path:
        """An `Index`. Source `scannet` lists every scan of the split, without descriptions."""
        return self.root / f"{source}_{split}.json"

    def vocabulary(self, source: str) -> Path:
        return self.root / f"{source}_vocabulary.json"

    def array(self, kind: Kind, scan_id: str) -> Path:
        return self.root / kind / f"{scan_id}.bin"

    def points(self, scan_id: str) -> Path:
        """Raw float32 [N, 9]: xyz in metres, rgb in 0..255, normal."""
        return self.array("points", scan_id)

    def instances(self, scan_id: str) -> Path:
        """Raw int32 [N]: 1 + the position of the point's object in `objects`, or 0."""
        return self.array("instances", scan_id)

    def multiview(self, scan_id: str) -> Path:
        """Raw float32 [N, width], row for row with the points. Optional."""
        return self.array("multiview", scan_id)
