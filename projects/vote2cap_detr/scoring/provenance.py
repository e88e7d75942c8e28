"""What results are of, and the files that hold them in a work directory."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from ..io.files import read_json, write_json
from ..io.validation import validate

METRICS_FILE, PROVENANCE_FILE = "metrics.json", "provenance.json"
PREDICTIONS_FILE = "predictions.json"


class Provenance(TypedDict, total=False):
    """docs/evaluation.md has the meaning of each key."""

    checkpoint: str
    config: str
    predictions: str
    oracle: bool
    data_root: str
    source: str
    split: str
    scans: int
    scans_in_training: int


class _Scan(TypedDict):
    scan_id: str


class _Listing(TypedDict):
    data_list: list[_Scan]


def count_in_training(scan_ids: Collection[str], training_indexes: Iterable[Path]) -> int:
    """How many of the scans are in one of these indexes, as far as they exist."""
    paths = filter(Path.is_file, set(training_indexes))
    listings = (validate(read_json(path), _Listing, path) for path in paths)
    trained = {scan["scan_id"] for listing in listings for scan in listing["data_list"]}
    return len(trained.intersection(scan_ids))


def caveats(provenance: Provenance) -> list[str]:
    """What makes these results look better than a test should."""
    found = []
    if seen := provenance.get("scans_in_training"):
        found.append(
            f"{seen} of the {provenance.get('scans', seen)} scans are also in the training split, "
            "so the scores show fitting, not generalising."
        )
    if provenance.get("oracle"):
        found.append("The true boxes were given to the captioner, so it missed no object.")
    return found


def set_results_aside(work_dir: Path, with_predictions: bool) -> None:
    """Before new ones are computed, so that a failure leaves none to be taken for them."""
    for name in (METRICS_FILE, PROVENANCE_FILE, *[PREDICTIONS_FILE] * with_predictions):
        with suppress(FileNotFoundError):  # also if another rank was quicker
            (work_dir / name).replace(_aside(work_dir / name))


def write_results(work_dir: Path, metrics: Mapping[str, float], provenance: Provenance) -> None:
    """The metrics come last, so they never stand without their provenance."""
    if seen := provenance.get("scans_in_training"):
        metrics = {**metrics, "seen_in_training": seen / provenance["scans"]}
    write_json(work_dir / PROVENANCE_FILE, provenance, indent=2)
    write_json(work_dir / METRICS_FILE, metrics, indent=2)
    for name in (METRICS_FILE, PROVENANCE_FILE, PREDICTIONS_FILE):
        if (work_dir / name).exists():
            _aside(work_dir / name).unlink(missing_ok=True)


def read_provenance(metrics_file: Path) -> Provenance:
    """Empty for results that have none."""
    path = metrics_file.with_name(PROVENANCE_FILE)
    belongs = metrics_file.name == METRICS_FILE and path.is_file()
    return validate(read_json(path), Provenance, path) if belongs else Provenance()


def _aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.old")
