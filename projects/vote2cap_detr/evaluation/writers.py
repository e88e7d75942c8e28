"""Metrics that write the predictions to a file, and give no score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmdet3d.registry import METRICS
from mmengine.logging import print_log

from ..errors import InputError
from ..scoring.predictions import write_predictions
from ..scoring.provenance import Provenance
from ..scoring.results import ScanResult
from ..scoring.submission import NUM_TEST_SCANS, write_submission
from .base import ScanMetric


@METRICS.register_module()
class PredictionWriter(ScanMetric):
    """Writes the predictions for every scan to `out_file`, with their `provenance` if given."""

    def __init__(
        self, out_file: str | Path, provenance: Provenance | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.out_file = Path(out_file)
        self.provenance = provenance or Provenance()

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        write_predictions(self.out_file, scans, self.classes, self.provenance)
        print_log(f"Wrote {self.out_file}", "current")
        return {}


@METRICS.register_module()
class SubmissionWriter(ScanMetric):
    """Checks the predictions against the benchmark's rules, then writes the zip `out_file`."""

    def __init__(self, out_file: str | Path, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.out_file = Path(out_file)
        if self.out_file.suffix.lower() != ".zip":
            raise InputError(f"{out_file}: a submission's name must end in .zip.")

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        write_submission(self.out_file, scans, self.classes)
        labelled = sum(scan.truth is not None for scan in scans)
        if labelled or len(scans) != NUM_TEST_SCANS:
            self.warn(
                f"The benchmark will refuse {self.out_file}: it wants its {NUM_TEST_SCANS} "
                f"unlabelled test scans, and these are {len(scans)} scans, {labelled} labelled."
            )
        print_log(f"Wrote {self.out_file}", "current")
        return {}
