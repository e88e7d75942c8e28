"""The largest value of each channel in each ball."""

import torch
from torch import Tensor

from .cpu import ball_max as cpu
from .points import take_members


def ball_max(values: Tensor, balls: Tensor) -> Tensor:
    """[B, M, C] for values [B, N, C] and balls [B, M, slots]. Only the winners get a gradient."""
    if values.is_cuda or torch.compiler.is_compiling():
        return ball_max_reference(values, balls)
    return cpu.BallMax.apply(values, balls)


def ball_max_reference(values: Tensor, balls: Tensor) -> Tensor:
    slots = take_members(values.detach(), balls).argmax(2)
    return values.gather(1, balls.gather(2, slots).long())
