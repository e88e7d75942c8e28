"""ScanNet with Nr3D's descriptions, which are split by ScanNet's lists."""

from pathlib import Path

from ...errors import InputError
from ...text.tokenize import tokenize_nr3d
from ..prepared import SCANNET_CLASSES
from .descriptions import read_description_table
from .scannet_folder import ScanNetFolder, split_list_name
from .source import Sampling
from .splits import Features, Split, convert_splits


def convert_nr3d(
    scannet: str | Path,
    annotations: str | Path,
    out_dir: str | Path,
    *,
    meta_dir: str | Path | None = None,
    vocabulary: str | Path | None = None,
    multiview: str | Path | Features | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> None:
    """Write the train and val `scannet_*` and `nr3d_*` indexes, their scans and the vocabulary.

    `annotations` is the CSV file, or a folder that holds `nr3d.csv`.
    """
    path = Path(annotations, "nr3d.csv") if Path(annotations).is_dir() else Path(annotations)
    folder = ScanNetFolder(
        Path(scannet), path.parent, Path(meta_dir) if meta_dir else None, Sampling(seed)
    )
    wholes = [Split("scannet", name, folder.split(name)) for name in ("train", "val")]
    spellings = {scan.scan_id.lower(): scan.scan_id for whole in wholes for scan in whole.scans}
    present, absent = [], []
    for item in read_description_table(path, "target_id", "utterance", tokenize_nr3d):
        if scan_id := spellings.get(item.scan_id.lower()):
            present.append(item._replace(scan_id=scan_id))
        else:
            absent.append(item.scan_id)
    if absent:
        print(
            f"Skipping {len(absent)} of {len(absent) + len(present)} descriptions: their "
            f"{len(set(absent))} scans, such as {absent[0]!r}, are absent from the split lists."
        )

    described, parts = {item.scan_id for item in present}, []
    for whole in wholes:
        scans = {scan.scan_id: scan for scan in whole.scans if scan.scan_id in described}
        if not scans:
            raise InputError(
                f"{path}: describes no scan of {folder.require(split_list_name(whole.name))}, "
                f"so the {whole.name} split would be empty."
            )
        descriptions = [item for item in present if item.scan_id in scans]
        parts.append(Split("nr3d", whole.name, list(scans.values()), descriptions))
    convert_splits(wholes + parts, SCANNET_CLASSES, out_dir, vocabulary, multiview, workers)
