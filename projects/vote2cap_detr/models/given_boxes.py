"""Objects whose boxes are given. The captioner knows only queries, so a query stands for each."""

import torch
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample
from mmengine.structures import InstanceData
from torch import Tensor
from torch.nn.functional import pad

from ..errors import InputError
from ..ops.boxes import box_iou, from_depth_boxes


def given_boxes(sample: Det3DDataSample, oracle: bool) -> DepthInstance3DBoxes | None:
    """The sample's `given_boxes`, if any, or for an `oracle` its true boxes."""
    if not oracle:
        return sample.get("given_boxes")
    if "gt_instances_3d" not in sample:
        raise InputError("test_cfg.oracle captions the true boxes, which this scan lacks.")
    return sample.gt_instances_3d.bboxes_3d


def objects_at(boxes: DepthInstance3DBoxes, candidates: InstanceData) -> InstanceData:
    """For each box, in order, the candidate that fits it best, with the box in place of its own.

    `query_ious` tells how well it fits. One box's choice does not depend on the other boxes.
    """
    boxes = boxes.to("cpu")
    ious, gious = (_overlaps(boxes, candidates.bboxes_3d, kind) for kind in (False, True))
    # Of the queries on one object, the captioner has learnt from the confident one. GIoU still
    # ranks those that miss the box.
    best = (gious + ious * candidates.scores_3d).argmax(1)
    objects = candidates[best]
    objects.bboxes_3d, objects.query_ious = boxes, ious.gather(1, best[:, None])[:, 0]
    del objects.is_object
    return objects


def _overlaps(
    given: DepthInstance3DBoxes, found: DepthInstance3DBoxes, generalized: bool
) -> Tensor:
    """[given, found]. A turned box may hug a turned object, or enclose one that is not turned."""
    others = from_depth_boxes(found)
    hugging = box_iou(from_depth_boxes(given)[:, None], others, generalized)
    cos, sin, zero = given.yaw.cos(), given.yaw.sin(), torch.zeros(len(given))
    axes = torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], 1).view(-1, 3, 3)
    offsets = others[:, :3] - given.gravity_center[:, None]
    along_given = torch.cat([offsets @ axes, others[:, 3:] @ axes.abs()], dim=2)
    enclosing = box_iou(pad(given.dims, (3, 0))[:, None], along_given, generalized)
    return torch.maximum(hugging, enclosing)
