"""What the parts of the network pass on.

Shapes throughout this package: B scans, N points, T encoder tokens, Q queries, L decoder layers,
K classes, G true boxes, M captioned objects, C channels. Lengths are metres, and a box is its
centre and size. Coordinates and boxes are float32 also under autocast.
"""

from typing import NamedTuple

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
    samples: Tensor  # [B, fine tokens]: indices of points, in farthest-first order
    point_balls: Tensor  # [B, fine tokens, slots]: the points around each sample
    token_balls: Tensor  # [B, T, slots]: the samples around each of the first T


class Tokens(NamedTuple):
    """The encoder's result, in farthest-first order."""

    xyz: Tensor  # [B, T, 3]
    features: Tensor  # [B, T, C]


class Detections(NamedTuple):
    logits: Tensor  # [L, B, Q, K + 1]: the last class is "no object"
    boxes: Tensor  # [L, B, Q, 6]
    votes: tuple[Tensor, ...]  # each token's vote [B, T, 3], then each refinement [B, Q, 3]


class Clues(NamedTuple):
    """What the captioner may look at."""

    features: Tensor  # [B, Q, C]: each query after the last layer
    positions: Tensor  # [B, Q, 3]
    memory: Tokens
    bounds: Bounds
