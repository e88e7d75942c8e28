"""What a training batch should give, padded to a few sizes so that CUDA graphs can serve it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ..acceleration.graphs import padded_size
from ..datasets.batch import BoxTargets, DescribedObject
from ..ops.points import take_rows
from ..text.vocabulary import EOS, PAD, Vocabulary

_BOX_STEP = 128  # ScanNet's fullest scan has 109


class DetectionTargets(NamedTuple):
    boxes: Tensor  # [B, G, 6]: zeros after a scan's real ones
    labels: Tensor  # [B, G]
    counts: Tensor  # [B]: how many boxes are real
    mean_total: Tensor  # []: boxes in the batch, averaged over ranks
    votes: Tensor  # [B, T, 3]
    on_object: Tensor  # [B, T]: whether the token has a vote target
    token_boxes: Tensor  # [B, T]: the true box of the token's object, or -1

    @classmethod
    def build(cls, targets: BoxTargets, token_points: Tensor, mean_total: Tensor) -> Self:
        """`token_points` [B, T] gives the point that each token was sampled from."""
        boxes = targets.boxes.shape[1]
        padding = padded_size(boxes, _BOX_STEP, targets.boxes.device) - boxes
        instances = targets.point_instances.gather(1, token_points).long()
        return cls(
            boxes=pad(targets.boxes, (0, 0, 0, padding)),
            labels=pad(targets.labels, (0, padding)),
            counts=targets.counts,
            mean_total=mean_total.clamp(min=1),
            votes=take_rows(targets.instance_centres, instances),
            on_object=instances > 0,
            token_boxes=torch.where(instances > targets.counts[:, None], 0, instances) - 1,
        )

    @property
    def real(self) -> Tensor:
        """[B, G]: False for padding."""
        return torch.arange(self.boxes.shape[1], device=self.counts.device) < self.counts[:, None]


class CaptionTargets(NamedTuple):
    """The objects to caption, padded to M."""

    scans: Tensor  # [M]
    boxes: Tensor  # [M]
    real: Tensor  # [M]: False for padding

    @classmethod
    def build(cls, objects: Sequence[DescribedObject], step: int, device: torch.device) -> Self:
        table = np.zeros((3, padded_size(len(objects), step, device)), np.int64)
        for column, item in enumerate(objects):
            table[:, column] = item.scan, item.box, 1
        scans, boxes, real = send(table, device)
        return cls(scans, boxes, real.bool())

    def queries(self, matches: Tensor) -> tuple[Tensor, Tensor]:
        """Each object's query [M] by matches [B, G], and whether it has one [M]."""
        queries = matches[self.scans, self.boxes]
        return queries.clamp(min=0), self.real & (queries >= 0)


def draw_descriptions(
    objects: Sequence[DescribedObject],
    targets: CaptionTargets,
    vocabulary: Vocabulary,
    max_steps: int,
) -> Tensor:
    """Words [M, S]: a random description of each object and `eos`, cut and padded."""
    draws = torch.randint(2**31, (len(objects),)).tolist()
    sentences = [
        [*vocabulary.encode(item.descriptions[draw % len(item.descriptions)]), EOS][:max_steps]
        for item, draw in zip(objects, draws, strict=True)
    ]
    device = targets.scans.device
    length = padded_size(max(map(len, sentences), default=0), max_steps, device)
    words = np.full((len(targets.scans), length), PAD)
    for row, sentence in zip(words, sentences, strict=False):
        row[: len(sentence)] = sentence
    return send(words, device)


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
