"""What the metrics keep of a scan. Boxes are float32 [K, 6]: centre and size, in metres."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, Self

import numpy as np
import torch

from ..errors import InputError
from ..ops.boxes import from_depth_boxes
from ..text.vocabulary import Sentence


@dataclass(frozen=True)
class PredictedBoxes:
    boxes: np.ndarray
    objectness: np.ndarray  # [K]
    class_probs: np.ndarray  # [K, classes]
    captions: Sequence[str] | None = None  # without sos and eos; None without a captioner

    def __len__(self) -> int:
        return len(self.boxes)

    @classmethod
    def from_instances(cls, instances: Mapping[str, Any]) -> Self:
        return cls(
            _array(from_depth_boxes(instances["bboxes_3d"])),
            _array(instances["scores_3d"]),
            _array(instances["class_probs"]),
            instances.get("captions"),
        )

    def is_finite(self) -> bool:
        return all(np.isfinite(x).all() for x in (self.boxes, self.objectness, self.class_probs))


@dataclass(frozen=True)
class GroundTruth:
    boxes: np.ndarray
    labels: np.ndarray  # [K]
    descriptions: Sequence[Sequence[Sentence]]  # per object; empty where it is undescribed

    @classmethod
    def from_instances(cls, instances: Mapping[str, Any]) -> Self:
        boxes = _array(from_depth_boxes(instances["bboxes_3d"]))
        descriptions = instances.get("descriptions", [[]] * len(boxes))
        return cls(boxes, instances["labels_3d"].numpy(force=True), descriptions)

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

    @classmethod
    def from_sample(cls, sample: Mapping[str, Any]) -> Self:
        """From `Det3DDataSample.to_dict()`, which is what an evaluator hands to its metrics."""
        layer_keys = (f"pred_proposals_3d_layer{layer}" for layer in count())
        keys = ["pred_instances_3d", "pred_proposals_3d"]
        keys += takewhile(lambda key: key in sample, layer_keys)
        objects, proposals, *layers = (PredictedBoxes.from_instances(sample[key]) for key in keys)
        if not all(found.is_finite() for found in (objects, proposals, *layers)):
            raise InputError(f"{sample['scan_id']}: the model's predictions are not finite.")
        truth = sample.get("gt_instances_3d") if sample["labelled"] else None
        return cls(
            sample["scan_id"],
            objects,
            proposals,
            layers,
            None if truth is None else GroundTruth.from_instances(truth),
        )


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().numpy(force=True)
