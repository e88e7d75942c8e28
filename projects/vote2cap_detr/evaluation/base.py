"""What all metrics share: one result per scan, in an order that no loader or launcher changes."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from ..scoring.results import ScanResult
from ..scoring.scoresheet import Scoresheet
from .samples import read_sample


class ScanMetric(BaseMetric):
    """Subclasses implement `compute`, and return fractions under unprefixed keys."""

    default_prefix = ""

    def __init__(self, collect_device: str = "gpu", **kwargs: Any) -> None:
        # "gpu" is mmengine's name for the process group. "cpu" needs a folder that all ranks share.
        super().__init__(collect_device, **kwargs)

    @property
    def classes(self) -> Sequence[str]:
        return self.dataset_meta["classes"]

    def process(self, data_batch: object, data_samples: Sequence[Mapping[str, Any]]) -> None:
        self.results.extend(map(read_sample, data_samples))

    def compute_metrics(self, results: Sequence[ScanResult]) -> dict[str, float]:
        return self.compute(sorted(results, key=lambda scan: scan.scan_id))

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        raise NotImplementedError

    def report(self, sheet: Scoresheet) -> dict[str, float]:
        """Log the sheet's tables and notes, and give its values."""
        for table in sheet.tables:
            print_log(table, "current")
        for note in sheet.notes:
            self.warn(note)
        return sheet.values

    def warn(self, message: str) -> None:
        print_log(f"{type(self).__name__}: {message}", "current", logging.WARNING)
