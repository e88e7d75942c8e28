"""ScanNet with ScanRefer's descriptions."""

from pathlib import Path

from ...errors import InputError
from ..prepared import SCANNET_CLASSES
from .descriptions import read_scanrefer, scanrefer_name
from .scannet_folder import ScanNetFolder, split_list_name
from .source import POINTS_PER_SCAN, Sampling
from .splits import SPLITS, Features, Split, convert_splits
from .tables import read_scan_ids


def convert_scanrefer(
    scannet: str | Path,
    annotations: str | Path,
    out_dir: str | Path,
    *,
    meta_dir: str | Path | None = None,
    vocabulary: str | Path | None = None,
    multiview: str | Path | Features | None = None,
    seed: int = 0,
    max_points: int = POINTS_PER_SCAN,
    workers: int | None = None,
) -> None:
    """Write the `scannet_*` and `scanrefer_*` indexes, their scans and the vocabulary."""
    annotations = Path(annotations)
    if not annotations.is_dir():
        raise InputError(f"{annotations}: not a folder that holds {scanrefer_name('*', '.json')}.")
    folder = ScanNetFolder(
        Path(scannet), annotations, Path(meta_dir) if meta_dir else None, Sampling(seed, max_points)
    )
    splits = []
    for name in SPLITS:
        if name == "test" and not folder.has_split(name):
            print(f"Skipping the test split: no {split_list_name(name)}, or none of its scans.")
            splits += [Split("scannet", name), Split("scanrefer", name)]
        else:
            whole = Split("scannet", name, folder.split(name))
            splits += [whole, _described_part(whole, folder, annotations)]
    convert_splits(splits, SCANNET_CLASSES, out_dir, vocabulary, multiview, workers)


def _described_part(whole: Split, folder: ScanNetFolder, annotations: Path) -> Split:
    path, is_test = annotations / scanrefer_name(whole.name, ".json"), whole.name == "test"
    descriptions = [] if is_test and not path.is_file() else read_scanrefer(path)
    places = {description.scan_id: description.place for description in reversed(descriptions)}
    # The benchmark names its scans in a list, and needs no descriptions.
    if is_test and (listing := folder.find(scanrefer_name("test", ".txt"))):
        places |= dict.fromkeys(read_scan_ids(listing), str(listing))
    if not places and not is_test:
        raise InputError(f"{path}: holds no description, so the {whole.name} split would be empty.")
    if not places:
        print(
            f"Skipping the benchmark's test split: {path} is missing or empty. It is in "
            "scanrefer_benchmark_data.zip, which Scan2Cap's README links to."
        )

    missing = sorted(places.keys() - {scan.scan_id for scan in whole.scans})
    if missing:
        raise InputError(
            f"{places[missing[0]]}: the scan {missing[0]!r} is missing from "
            f"{folder.require(split_list_name(whole.name))} ({len(missing)} such scans in all)."
        )
    scans = [scan for scan in whole.scans if scan.scan_id in places]
    return Split("scanrefer", whole.name, scans, descriptions)
