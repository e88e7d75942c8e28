"""What the fast forms of pooling share: they take the maximum first, and normalise after it."""

from typing import Any

import torch
from torch import Tensor


def winning_signs(norm: Any) -> Tensor:
    """Under a negative weight, the least row wins."""
    return torch.where(norm.weight < 0, -1.0, 1.0)


def normalise_in_training(
    winners: Tensor, norm: Any, mean: Tensor, variance: Tensor, count: int
) -> Tensor:
    """By the statistics of the `count` rows that they were chosen from."""
    track_statistics(norm, mean, variance, count)
    return (winners - mean) * (variance + norm.eps).rsqrt() * norm.weight + norm.bias


def track_statistics(norm: Any, mean: Tensor, variance: Tensor, count: float) -> None:
    """Update a `BatchNorm1d` as its own forward pass over `count` rows would."""
    norm.running_mean.lerp_(mean.detach(), norm.momentum)
    norm.running_var.lerp_(variance.detach() * count / max(count - 1, 1), norm.momentum)
    norm.num_batches_tracked.add_(1)
