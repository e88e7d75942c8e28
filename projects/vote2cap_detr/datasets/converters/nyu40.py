"""From ScanNet's free-text labels, through NYU40 ids, to the 18 classes."""

from pathlib import Path

from ..prepared import SCANNET_CLASSES
from .tables import read_table

LABEL_TABLE = "scannetv2-labels.combined.tsv"

NYU40_IDS = {
    "wall": 1, "floor": 2, "cabinet": 3, "bed": 4, "chair": 5, "sofa": 6, "table": 7, "door": 8,
    "window": 9, "bookshelf": 10, "picture": 11, "counter": 12, "desk": 14, "curtain": 16,
    "ceiling": 22, "refrigerator": 24, "shower curtain": 28, "toilet": 33, "sink": 34,
    "bathtub": 36,
}  # fmt: skip

_WITHOUT_BOX = {0, NYU40_IDS["wall"], NYU40_IDS["floor"], NYU40_IDS["ceiling"]}
_LABELS = {NYU40_IDS[name]: label for label, name in enumerate(SCANNET_CLASSES[:-1])}


def class_label(nyu40_id: int) -> int | None:
    """The index into `SCANNET_CLASSES`, or None for what gets no box."""
    if nyu40_id in _WITHOUT_BOX:
        return None
    return _LABELS.get(nyu40_id, SCANNET_CLASSES.index("others"))


def read_label_table(path: Path) -> dict[str, int]:
    """The NYU40 id of each lower-cased label."""
    rows = read_table(path, ("raw_category", "nyu40id"))
    return {row.cells["raw_category"].lower(): row.whole_number("nyu40id") for row in rows}
