"""What all metrics share: one result per scan, in an order that no loader or launcher changes."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from terminaltables import AsciiTable

from .results import GroundTruth, ScanResult

IOU_THRESHOLDS = (0.25, 0.5)

LabelledScan = tuple[ScanResult, GroundTruth]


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
        self.results.extend(map(ScanResult.from_sample, data_samples))

    def compute_metrics(self, results: Sequence[ScanResult]) -> dict[str, float]:
        return self.compute(sorted(results, key=lambda scan: scan.scan_id))

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        raise NotImplementedError

    def labelled(self, scans: Sequence[ScanResult]) -> list[LabelledScan]:
        kept = [(scan, scan.truth) for scan in scans if scan.truth is not None]
        if len(kept) < len(scans):
            self.warn(f"{len(scans) - len(kept)} unlabelled scans are not scored")
        return kept

    def warn(self, message: str) -> None:
        print_log(f"{type(self).__name__}: {message}.", "current", logging.WARNING)


def metric_key(name: str, iou_threshold: float) -> str:
    return f"{name}_{iou_threshold:.2f}"


def log_table(
    title: str, header: Sequence[str], rows: Iterable[tuple[str, Iterable[float]]]
) -> None:
    """Log named rows of fractions × 100, as papers print them."""
    body = [[name, *(f"{100 * value:.2f}" for value in values)] for name, values in rows]
    table = AsciiTable([list(header), *body])
    table.justify_columns = dict.fromkeys(range(1, len(header)), "right")
    print_log(f"{title}, × 100\n{table.table}", "current")
