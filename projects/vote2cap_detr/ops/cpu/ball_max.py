"""The maximum over each ball, without gathering its members."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .jit import cpu_kernel


class BallMax(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, balls: Tensor) -> Tensor:
        arrays = (each.detach().contiguous().numpy() for each in (values, balls))
        largest, context.winners = _find_largest(*arrays)
        context.num_points = values.shape[1]
        return torch.from_numpy(largest)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        spread = _spread(gradient.contiguous().numpy(), context.winners, context.num_points)
        return torch.from_numpy(spread), None


@cpu_kernel
def _find_largest(values: np.ndarray, balls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shape = (balls.shape[0], balls.shape[1], values.shape[2])
    largest, winners = np.empty(shape, values.dtype), np.empty(shape, np.uint32)
    for scan in range(shape[0]):
        for ball in range(shape[1]):
            best, winner, first = largest[scan, ball], winners[scan, ball], balls[scan, ball, 0]
            for channel in range(shape[2]):
                best[channel], winner[channel] = values[scan, first, channel], first
            for point in balls[scan, ball, 1:]:
                if point == first:  # the rest are repeats
                    break
                row = values[scan, point]
                for channel in range(shape[2]):
                    wins = row[channel] > best[channel]
                    best[channel] = row[channel] if wins else best[channel]
                    winner[channel] = np.uint32(point) if wins else winner[channel]
    return largest, winners


@cpu_kernel
def _spread(gradient: np.ndarray, winners: np.ndarray, num_points: int) -> np.ndarray:
    scans, balls, channels = gradient.shape
    spread = np.zeros((scans, num_points, channels), gradient.dtype)
    for scan in range(scans):
        for ball in range(balls):
            for channel in range(channels):
                spread[scan, winners[scan, ball, channel], channel] += gradient[scan, ball, channel]
    return spread
