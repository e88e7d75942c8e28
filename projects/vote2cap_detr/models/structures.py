"""What the parts of the network pass on.

Shapes throughout this package: B scans, N points, T encoder tokens, Q queries, L decoder layers,
K classes, G true boxes, M captioned objects, C channels. Lengths are metres, and a box is its
centre and size. Coordinates and boxes are float32 also under autocast.
"""

from typing import Any, NamedTuple

from torch import Tensor

_MIN_EXTENT = 0.1


class Bounds(NamedTuple):
    """The box around each scan's points."""

    low: Tensor  # [B, 1, 3]
    extent: Tensor  # [B, 1, 3]: never zero, also for a flat scan

    @classmethod
    def around(cls, xyz: Tensor) -> "Bounds":
        low, high = (end[:, None] for end in xyz.mT.contiguous().aminmax(dim=2))
        return cls(low, (high - low).clamp(min=_MIN_EXTENT))


class Cloud(NamedTuple):
    """Points, and all that follows from them without weights, so it can be found ahead of time."""

    points: Tensor  # [B, N, 3 + features]
    bounds: Bounds
    samples: Tensor  # [B, T or more]: indices of points; token t lies on the t-th
    neighbours: tuple[Tensor, ...] = ()  # whatever else the encoder has found for itself


class Tokens(NamedTuple):
    """The encoder's result, in farthest-first order."""

    xyz: Tensor  # [B, T, 3]
    features: Tensor  # [B, T, C]


class Detections(NamedTuple):
    logits: Tensor  # [L, B, Q, K + 1]: the last class is "no object"
    boxes: Tensor  # [L, B, Q, 6]
    votes: tuple[Tensor, ...]  # each token's vote [B, T, 3], then each refinement [B, Q, 3]
    extras: Any = None  # whatever else a head has for its loss


def objectness_of(logits: Tensor) -> Tensor:
    """[...] for logits [..., K + 1]: the probability of any class at all."""
    return 1 - logits.detach().softmax(-1)[..., -1]


class Clues(NamedTuple):
    """All that a detector tells the captioner."""

    features: Tensor  # [B, Q, query_width]: each query after the last layer
    positions: Tensor  # [B, Q, 3]
    memory: Tokens  # of which a caption attends to those nearest to its query
    bounds: Bounds
    objectness: Tensor | None = None  # [B, Q]: the detector adds it to what its head gives
