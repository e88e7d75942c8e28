"""Which objects of a training batch to caption, and with which words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..acceleration.graphs import padded_size
from ..datasets.batch import DescribedObject
from ..text.vocabulary import EOS, PAD, Vocabulary


class Subjects(NamedTuple):
    """Described objects, padded to M."""

    scans: Tensor  # [M]
    boxes: Tensor  # [M]
    real: Tensor  # [M]: False for padding

    @classmethod
    def of(cls, objects: Sequence[DescribedObject], step: int, device: torch.device) -> "Subjects":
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
    objects: Sequence[DescribedObject], subjects: Subjects, vocabulary: Vocabulary, max_steps: int
) -> Tensor:
    """Words [M, S]: a random description of each object and `eos`, cut and padded."""
    draws = torch.randint(2**31, (len(objects),)).tolist()
    sentences = [
        [*vocabulary.encode(item.descriptions[draw % len(item.descriptions)]), EOS][:max_steps]
        for item, draw in zip(objects, draws, strict=True)
    ]
    device = subjects.scans.device
    length = padded_size(max(map(len, sentences), default=0), max_steps, device)
    words = np.full((len(subjects.scans), length), PAD)
    for row, sentence in zip(words, sentences, strict=False):
        row[: len(sentence)] = sentence
    return send(words, device)


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor
