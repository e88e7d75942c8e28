"""Large CPU temporaries that are reused from step to step.

Fresh memory of that size comes straight from the system, and touching it for the first time costs
as much as the arithmetic on it.
"""

import weakref
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

_idle: defaultdict[int, list[np.ndarray]] = defaultdict(list)


def scratch(rows: int, columns: int) -> Tensor:
    """An uninitialised float32 matrix, whose memory is lent out again once it is freed."""
    capacity = 1 << (rows * columns).bit_length()  # what is never touched costs nothing
    idle = _idle[capacity]
    buffer = idle.pop() if idle else np.empty(capacity, np.float32)
    loan = buffer[: rows * columns].reshape(rows, columns)
    weakref.finalize(loan, idle.append, buffer)
    return torch.from_numpy(loan)


def scratch_linear(rows: Tensor, weight: Tensor) -> Tensor:
    """`rows @ weight.T`, with the result and the rows' gradient in scratch memory."""
    return _Linear.apply(rows, weight)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return torch.mm(rows, weight.T, out=scratch(len(rows), len(weight)))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor]:
        (gradient,), (rows, weight) = gradients, ctx.saved_tensors
        wanted = ctx.needs_input_grad[0]
        to_rows = torch.mm(gradient, weight, out=scratch(*rows.shape)) if wanted else None
        return to_rows, gradient.T @ rows
