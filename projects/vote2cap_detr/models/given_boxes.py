"""Objects whose boxes are given. The captioner knows only queries, so a query stands for each."""

from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample
from mmengine.structures import InstanceData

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
    pairs = from_depth_boxes(boxes)[:, None], from_depth_boxes(candidates.bboxes_3d)
    ious = box_iou(*pairs)
    # Of the queries on one object, the captioner has learnt from the confident one. GIoU still
    # ranks those that miss the box.
    best = (box_iou(*pairs, generalized=True) + ious * candidates.scores_3d).argmax(1)
    objects = candidates[best]
    objects.bboxes_3d, objects.query_ious = boxes, ious.gather(1, best[:, None])[:, 0]
    del objects.is_object
    return objects
