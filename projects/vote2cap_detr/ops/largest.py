"""The few largest of many values. On a CPU, torch first copies each row into pairs."""

import numpy as np
import torch
from torch import Tensor

from .cpu.jit import cpu_kernel

_RUN = 128


def largest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`values.topk(count)` of float32 [M, N], without a gradient."""
    if values.is_cuda:
        return values.topk(count)
    indices = torch.from_numpy(_largest(values.detach().contiguous().numpy(), count))
    return values.gather(1, indices), indices


@cpu_kernel
def _largest(values: np.ndarray, count: int) -> np.ndarray:
    indices = np.empty((len(values), count), np.int64)
    for row in range(len(values)):
        line, best = values[row], indices[row]
        best[:] = np.argsort(-line[:count])
        for start in range(count, len(line), _RUN):
            run, least, rivals = line[start : start + _RUN], line[best[-1]], False
            for index in range(len(run)):  # vectorises, and most runs end here
                rivals |= run[index] > least
            for index in range(len(run) if rivals else 0):
                place = count
                while place > 0 and run[index] > line[best[place - 1]]:
                    place -= 1
                if place < count:
                    for later in range(count - 1, place, -1):
                        best[later] = best[later - 1]
                    best[place] = start + index
    return indices
