"""predictions.json: all that the metrics need from a model. docs/evaluation.md has the format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmdet3d.registry import METRICS
from mmengine.logging import print_log

from ..io.files import write_json
from .base import ScanMetric
from .results import Detections, ScanResult

FORMAT_VERSION = 1


@METRICS.register_module()
class PredictionWriter(ScanMetric):
    """Writes the predictions for every scan to `out_file`, and gives no score."""

    def __init__(self, out_file: str | Path, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.out_file = Path(out_file)

    def compute(self, scans: Sequence[ScanResult]) -> dict[str, float]:
        content = {
            "format_version": FORMAT_VERSION,
            "classes": list(self.classes),
            "scans": {scan.scan_id: _scan_record(scan) for scan in scans},
        }
        write_json(self.out_file, content)
        print_log(f"Wrote {self.out_file}", "current")
        return {}


def _scan_record(scan: ScanResult) -> dict[str, Any]:
    record: dict[str, Any] = {
        "objects": _detections_record(scan.objects),
        "proposals": _detections_record(scan.proposals),
    }
    if scan.layers:
        record["layers"] = [_detections_record(layer) for layer in scan.layers]
    return record


def _detections_record(detections: Detections) -> dict[str, Any]:
    record = {
        "boxes": detections.boxes.tolist(),
        "scores": detections.objectness.tolist(),
        "class_probs": detections.class_probs.tolist(),
    }
    if detections.captions is not None:
        record["captions"] = list(detections.captions)
    return record
