"""What the metrics keep of a scan. Boxes are float32 [K, 6]: centre and size, in metres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..text.vocabulary import Sentence
from .scoresheet import Scoresheet


@dataclass(frozen=True)
class PredictedBoxes:
    boxes: np.ndarray
    objectness: np.ndarray  # [K]
    class_probs: np.ndarray  # [K, classes]
    captions: Sequence[str] | None = None  # without sos and eos; None without a captioner

    def __len__(self) -> int:
        return len(self.boxes)

    def is_finite(self) -> bool:
        return all(np.isfinite(x).all() for x in (self.boxes, self.objectness, self.class_probs))


@dataclass(frozen=True)
class GroundTruth:
    boxes: np.ndarray
    labels: np.ndarray  # [K]
    descriptions: Sequence[Sequence[Sentence]]  # per object; empty where it is undescribed

    @property
    def described(self) -> list[int]:
        return [index for index, descriptions in enumerate(self.descriptions) if descriptions]


@dataclass(frozen=True)
class ScanResult:
    scan_id: str
    objects: PredictedBoxes  # what the model reports, for the caption metrics
    proposals: PredictedBoxes  # all that survive NMS, for mAP
    layers: Sequence[PredictedBoxes] = ()  # the proposals of the earlier decoder layers
    truth: GroundTruth | None = None  # None for an unlabelled scan


LabelledScan = tuple[ScanResult, GroundTruth]


def labelled(scans: Sequence[ScanResult], sheet: Scoresheet) -> list[LabelledScan]:
    kept = [(scan, scan.truth) for scan in scans if scan.truth is not None]
    if len(kept) < len(scans):
        sheet.note(f"{len(scans) - len(kept)} unlabelled scans are not scored.")
    return kept
