"""From a scan's queries to its objects."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from mmengine.structures import InstanceData
from pydantic import NonNegativeInt, with_config
from torch import Tensor

from ..ops.box_filters import nms
from ..ops.boxes import to_depth_boxes
from ..parts import Fraction
from .structures import objectness_of


@with_config(extra="forbid")
class TestSettings(TypedDict):
    min_points: NonNegativeInt  # that a box must hold
    nms_iou: Fraction
    greedy: NotRequired[bool]  # decode without beams
    oracle: NotRequired[bool]  # caption the true boxes in place of those found
    per_layer: NotRequired[bool]  # also return each earlier layer's proposals
    with_queries: NotRequired[bool]  # also return every query's position
    separate_objectness: NotRequired[bool]  # as VoteNet: a class is chosen given an object
    min_objectness: NotRequired[Fraction]  # above which a proposal is an object


def select_proposals(
    logits: Tensor, boxes: Tensor, filled: Tensor, settings: Mapping[str, Any]
) -> InstanceData:
    """The queries that hold points and survive NMS, best first.

    Takes one scan's logits [Q, K + 1], boxes [Q, 6] and `filled` [Q], on the CPU, and
    `TestSettings`. Without a `min_objectness`, a proposal `is_object` unless its best class is "no
    object", or with `separate_objectness` unless "no object" outweighs all classes together.
    """
    objectness, labels = objectness_of(logits), logits[:, :-1].argmax(-1)
    class_probs, is_object = logits.softmax(-1)[:, :-1], logits.argmax(-1) < logits.shape[1] - 1
    if settings.get("separate_objectness"):
        class_probs, is_object = logits[:, :-1].softmax(-1), objectness > 0.5
    if "min_objectness" in settings:
        is_object = objectness > settings["min_objectness"]
    queries = filled.nonzero()[:, 0] if filled.any() else objectness.argmax()[None]
    kept = nms(boxes[queries], objectness[queries], labels[queries], settings["nms_iou"])
    queries = queries[kept]
    return InstanceData(
        bboxes_3d=to_depth_boxes(boxes[queries]),
        scores_3d=objectness[queries],
        labels_3d=labels[queries],
        class_probs=class_probs[queries],
        queries=queries,
        is_object=is_object[queries],
    )
