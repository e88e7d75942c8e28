"""Batch norm followed by a maximum, in the cheaper order."""

from typing import Any

import torch
from torch import Tensor


def normalised_maximum(rows: Tensor, norm: Any) -> Tensor:
    """`norm(rows).amax(1)`, which pools first so that it normalises far fewer rows."""
    sign = winning_signs(norm)
    winners = (rows * sign.to(rows.dtype)).amax(1).float() * sign
    if not norm.training:
        return norm(winners)
    rows = rows.flatten(0, 1).float()
    mean = rows.mean(0)
    variance = ((rows * rows).mean(0) - mean * mean).clamp(min=0)
    return normalise_in_training(winners, norm, mean, variance, len(rows))


def winning_signs(norm: Any) -> Tensor:
    """Under a negative weight, the least row wins."""
    return torch.where(norm.weight < 0, -1.0, 1.0)


def normalise_in_training(
    winners: Tensor, norm: Any, mean: Tensor, variance: Tensor, count: int
) -> Tensor:
    """By the statistics of the `count` rows that they were chosen from."""
    track_statistics(norm, mean, variance, count)
    return (winners - mean) * (variance + norm.eps).rsqrt() * norm.weight + norm.bias


def as_scale_and_offset(norm: Any) -> tuple[Tensor, Tensor]:
    """What a `BatchNorm1d` does outside training."""
    scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
    return scale, norm.bias - norm.running_mean * scale


def track_statistics(norm: Any, mean: Tensor, variance: Tensor, count: float) -> None:
    """Update a `BatchNorm1d` as its own forward pass over `count` rows would."""
    norm.running_mean.lerp_(mean.detach(), norm.momentum)
    norm.running_var.lerp_(variance.detach() * count / max(count - 1, 1), norm.momentum)
    norm.num_batches_tracked.add_(1)
