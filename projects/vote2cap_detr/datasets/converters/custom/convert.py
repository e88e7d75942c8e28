"""From a folder of one's own data to a prepared one."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ....errors import InputError
from ....io.scans import find_scans, scan_name
from ....preparation.options import ScanOptions
from ....text.tokenize import tokenize
from ..descriptions import Description, read_description_table
from ..splits import SPLITS, Split, convert_splits
from ..tables import read_list, read_scan_ids
from . import label_cloud
from .flags import check_flags
from .labels import Classes, Labels
from .object_table import read_object_table
from .review import check_fit, report_frames
from .scan import CustomScan, Notes


def convert_custom(
    data: str | Path,
    out_dir: str | Path,
    *,
    vocabulary: str | Path | None = None,
    up: str | None = None,
    units: str | None = None,
    scale: float | None = None,
    height: float | None = None,
    trust_boxes: bool = False,
    seed: int = 0,
    workers: int | None = None,
) -> None:
    """Write the `custom_*` indexes, their scans and the vocabulary.

    `up`, `units`, `scale` and `height` are `ScanOptions`, and hold for every scan.
    """
    data = Path(data).resolve()
    options = ScanOptions(up=up, units=units, scale=scale, height=height, align="none", seed=seed)
    classes, files = _read_classes(data), _ScanFolder(data)
    labels = _read_labels(data, classes)
    for scan_id in filter(labels.boxes.get, labels.boxes):
        files.path(scan_id, labels.path)
    descriptions = _read_descriptions(data / "descriptions.csv", files)

    splits = []
    for name in SPLITS:
        listing = data / f"{name}.txt"
        scan_ids = [] if name == "test" and not listing.is_file() else read_scan_ids(listing)
        paths = {scan_id: files.path(scan_id, listing) for scan_id in scan_ids}
        labelled = _is_labelled(listing, scan_ids, labels)
        scans = [
            CustomScan(x, path, labels.boxes.get(x, []) if labelled else None, labels.unit, options)
            for x, path in paths.items()
        ]
        described = [item for item in descriptions if item.scan_id in paths]
        splits.append(Split("custom", name, scans, described))
    _report_labels(labels, splits)

    def review(notes: dict[str, Notes]) -> None:
        report_frames(notes)
        check_fit(notes, labels, trust_boxes)
        if not trust_boxes:
            check_flags(notes, options)

    convert_splits(splits, classes.names, out_dir, vocabulary, workers=workers, review=review)


class _ScanFolder:
    def __init__(self, data: Path) -> None:
        folders = [data / "scans", data / "pointclouds"]  # the second is labelCloud's
        self._folder = next(filter(Path.is_dir, folders), folders[0])
        if not self._folder.is_dir():
            raise InputError(f"{self._folder}: no such folder.")
        self._paths = defaultdict(list)
        for path in find_scans(self._folder).scans:
            self._paths[scan_name(path)].append(path)

    def path(self, scan_id: str, place: object) -> Path:
        if len(found := self._paths[scan_id]) != 1:
            raise InputError(
                f"{place}: needs one scan in {self._folder.name}/ named {scan_id!r}, but found "
                f"{', '.join(path.name for path in found) or 'none'}."
            )
        return found[0]


def _read_classes(data: Path) -> Classes:
    path = data / "classes.txt"
    if not path.is_file() and (data / "labels" / label_cloud.SETTINGS).is_file():
        return label_cloud.read_classes(data / "labels")
    return Classes(read_list(path), path)


def _read_labels(data: Path, classes: Classes) -> Labels:
    table, folder = data / "objects.csv", data / "labels"
    if folder.is_dir():
        if not table.is_file():
            return label_cloud.read_label_cloud(folder, classes)
        print(f"Ignoring {folder}, since there is {table.name}.")
    return read_object_table(table, classes)


def _read_descriptions(path: Path, files: _ScanFolder) -> list[Description]:
    if not path.is_file():
        print(f"There is no {path}, so this data can train a detector only.")
        return []
    worded: list[Description] = []
    empty: list[Description] = []
    for item in read_description_table(path, "object_id", "description", tokenize):
        files.path(item.scan_id, item.place)
        (worded if any(map(str.isalnum, "".join(item.tokens))) else empty).append(item)
    if empty:
        total = len(empty) + len(worded)
        print(f"Skipping {len(empty)} of {total} descriptions as empty, first at {empty[0].place}.")
    return worded


def _is_labelled(listing: Path, scan_ids: list[str], labels: Labels) -> bool:
    """Only the test split may be unlabelled, and then wholly."""
    if not any(map(labels.boxes.get, scan_ids)):
        if listing.stem == "test":
            return False
        if not scan_ids:
            raise InputError(
                f"{listing}: lists no scan, so the {listing.stem} split would be empty."
            )
        raise InputError(f"{listing}: none of its scans has a box in {labels.path.name}.")
    absent = [scan_id for scan_id in scan_ids if scan_id not in labels.boxes]
    if absent and labels.lists_empty_scans:
        raise InputError(
            f"{listing}: {len(absent)} of its scans, such as {absent[0]}, have no file in "
            f"{labels.path}. Label them, or take them off the list."
        )
    return True


def _report_labels(labels: Labels, splits: Sequence[Split]) -> None:
    listed = {scan.scan_id for split in splits for scan in split.scans}
    if unlisted := [name for name, boxes in labels.boxes.items() if boxes and name not in listed]:
        print(
            f"Skipping {len(unlisted)} labelled scans that are on no list, such as {unlisted[0]}."
        )
    if turned := sum(any(box.turns) for boxes in labels.boxes.values() for box in boxes):
        print(
            f"{turned} boxes are turned, by angles in {labels.unit}. Each becomes the box along "
            "the stored scan's axes that encloses it."
        )
