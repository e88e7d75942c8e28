"""From mmdet3d's samples to what the metrics keep of them."""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..ops.boxes import from_depth_boxes
from ..scoring.results import GroundTruth, PredictedBoxes, ScanResult


def read_sample(sample: Mapping[str, Any]) -> ScanResult:
    """From `Det3DDataSample.to_dict()`, which is what an evaluator hands to its metrics."""
    layer_keys = (f"pred_proposals_3d_layer{layer}" for layer in count())
    keys = ["pred_instances_3d", "pred_proposals_3d"]
    keys += takewhile(lambda key: key in sample, layer_keys)
    objects, proposals, *layers = (_read_predictions(sample[key]) for key in keys)
    if not all(found.is_finite() for found in (objects, proposals, *layers)):
        raise InputError(f"{sample['scan_id']}: the model's predictions are not finite.")
    truth = sample.get("gt_instances_3d") if sample["labelled"] else None
    return ScanResult(
        sample["scan_id"], objects, proposals, layers, None if truth is None else _read_truth(truth)
    )


def _read_predictions(instances: Mapping[str, Any]) -> PredictedBoxes:
    return PredictedBoxes(
        _array(from_depth_boxes(instances["bboxes_3d"])),
        _array(instances["scores_3d"]),
        _array(instances["class_probs"]),
        instances.get("captions"),
    )


def _read_truth(instances: Mapping[str, Any]) -> GroundTruth:
    boxes = _array(from_depth_boxes(instances["bboxes_3d"]))
    descriptions = instances.get("descriptions", [[]] * len(boxes))
    return GroundTruth(boxes, instances["labels_3d"].numpy(force=True), descriptions)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().numpy(force=True)
