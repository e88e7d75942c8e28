"""One's own scans, classes and descriptions, laid out as docs/data.md says."""

from collections import defaultdict
from pathlib import Path

from ...errors import InputError
from ...io.scans import SCAN_SUFFIXES
from ..prepared import ObjectRecord
from .custom_scan import CustomScan
from .descriptions import Description, read_description_table
from .splits import SPLITS, Split, convert_splits
from .tables import read_list, read_scan_ids, read_table

_CENTRE, _SIZE = ("x", "y", "z"), ("size_x", "size_y", "size_z")


def convert_custom(
    data: str | Path,
    out_dir: str | Path,
    *,
    vocabulary: str | Path | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> None:
    """Write the `custom_*` indexes, their scans and the vocabulary."""
    data = Path(data).resolve()
    classes = read_list(data / "classes.txt")
    files = _scan_files(data / "scans")
    objects = _read_objects(data / "objects.csv", classes, files)
    descriptions = _read_descriptions(data / "descriptions.csv", files)

    splits = []
    for name in SPLITS:
        listing, is_test = data / f"{name}.txt", name == "test"
        scan_ids = [] if is_test and not listing.is_file() else read_scan_ids(listing)
        if not scan_ids and not is_test:
            raise InputError(f"{listing}: lists no scan, so the {name} split would be empty.")
        labelled = any(scan_id in objects for scan_id in scan_ids)
        if not labelled and not is_test:
            raise InputError(f"{listing}: none of its scans has a box in objects.csv.")
        scans = {
            scan_id: CustomScan(
                scan_id,
                _only_file(scan_id, files, listing),
                objects.get(scan_id, []) if labelled else None,
                seed,
            )
            for scan_id in scan_ids
        }
        described = [item for item in descriptions if item.scan_id in scans]
        splits.append(Split("custom", name, list(scans.values()), described))
    convert_splits(splits, classes, out_dir, vocabulary, workers=workers)


def _scan_files(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    files = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SCAN_SUFFIXES:
            files[path.stem].append(path)
    return files


def _only_file(scan_id: str, files: dict[str, list[Path]], place: object) -> Path:
    found = files.get(scan_id, [])
    if len(found) != 1:
        names = ", ".join(path.name for path in found) or "none"
        raise InputError(f"{place}: needs one file in scans/ named {scan_id!r}, but found {names}.")
    return found[0]


def _read_objects(
    path: Path, classes: list[str], files: dict[str, list[Path]]
) -> dict[str, list[ObjectRecord]]:
    labels = {name.lower(): label for label, name in enumerate(classes)}
    if len(labels) < len(classes):
        raise InputError(f"{path.with_name('classes.txt')}: two names differ only in letter case.")
    objects: dict[str, dict[int, ObjectRecord]] = defaultdict(dict)
    for row in read_table(path, ("scan_id", "object_id", "class", *_CENTRE, *_SIZE)):
        scan_id, object_id = row.cells["scan_id"], row.whole_number("object_id")
        _only_file(scan_id, files, row.place)
        if object_id in objects[scan_id]:
            raise row.fault("object_id", f"appears twice in {scan_id}")
        if (label := labels.get(row.cells["class"].lower())) is None:
            raise row.fault("class", "is not in classes.txt")
        for column in _SIZE:
            if row.number(column) <= 0:
                raise row.fault(column, "must be above 0")
        box = [row.number(column) for column in (*_CENTRE, *_SIZE)]
        objects[scan_id][object_id] = ObjectRecord(
            object_id=object_id, label=label, box=box, descriptions=[]
        )
    return {scan_id: [found[n] for n in sorted(found)] for scan_id, found in objects.items()}


def _read_descriptions(path: Path, files: dict[str, list[Path]]) -> list[Description]:
    if not path.is_file():
        print(f"There is no {path}, so this data can train a detector only.")
        return []
    descriptions = read_description_table(path, "object_id", "description")
    for description in descriptions:
        _only_file(description.scan_id, files, description.place)
    return descriptions
