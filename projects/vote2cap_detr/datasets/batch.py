"""A training batch as a few stacked tensors, which leave a worker far faster than samples do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from mmdet3d.structures import Det3DDataSample
from mmengine.dataset import default_collate
from mmengine.registry import FUNCTIONS
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..ops.boxes import from_depth_boxes
from ..text.vocabulary import Sentence


class BoxTargets(NamedTuple):
    """For B scans of N points, padded with zeros to G boxes and I instances."""

    boxes: Tensor  # [B, G, 6]: centre and size
    labels: Tensor  # [B, G]
    counts: Tensor  # [B]: how many boxes are real
    point_instances: Tensor  # [B, N]: 0 on no object, 1 + g on that of box g, more if it has no box
    instance_centres: Tensor  # [B, I, 3]: what that instance's points should vote for


class DescribedObject(NamedTuple):
    scan: int
    box: int
    descriptions: Sequence[Sentence]


@dataclass(frozen=True)
class Annotations:
    targets: BoxTargets
    described: list[DescribedObject]

    @classmethod
    def of(cls, samples: "Sequence[Det3DDataSample] | Annotations") -> "Annotations":
        """From what any collate function gives."""
        if isinstance(samples, Annotations):
            return samples
        truths = [sample.gt_instances_3d for sample in samples]
        targets = BoxTargets(
            boxes=pad_sequence([from_depth_boxes(truth.bboxes_3d) for truth in truths], True),
            labels=pad_sequence([truth.labels_3d for truth in truths], True),
            counts=torch.tensor([len(truth) for truth in truths]),
            point_instances=torch.stack([each.gt_pts_seg.pts_instance_mask for each in samples]),
            instance_centres=pad_sequence([each.instance_centres for each in samples], True),
        )
        described = [
            DescribedObject(scan, box, descriptions)
            for scan, truth in enumerate(truths)
            for box, descriptions in enumerate(truth.descriptions)
            if descriptions
        ]
        return cls(targets, described)

    def pin_memory(self) -> "Annotations":
        return self._map(Tensor.pin_memory)

    def to(self, device: torch.device) -> "Annotations":
        return self._map(lambda tensor: tensor.to(device, non_blocking=True))

    def _map(self, function: Callable[[Tensor], Tensor]) -> "Annotations":
        return Annotations(BoxTargets(*map(function, self.targets)), self.described)


@FUNCTIONS.register_module()
def stack_scans(scans: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Collate what `PackScan` gives for training."""
    return {
        "inputs": default_collate([scan["inputs"] for scan in scans]),
        "data_samples": Annotations.of([scan["data_samples"] for scan in scans]),
    }
