"""Ball query over a grid of cells."""

import numpy as np
import torch
from torch import Tensor

from .jit import cpu_kernel

_MAX_CELLS = 64  # per axis


def ball_query(xyz: Tensor, centres: Tensor, radius: float, slots: int) -> Tensor:
    scans = zip(xyz.numpy(), centres.numpy(), strict=True)
    return torch.from_numpy(np.stack([_query(*scan, float(radius), slots) for scan in scans]))


@cpu_kernel
def _cell(offset: float, side: float, cells: int) -> int:
    position = offset / side
    return int(min(position, cells - 1)) if position > 0 else 0  # NaN lands in cell 0


@cpu_kernel
def _list_balls_by_cell(
    centres: np.ndarray, radius: float, low: np.ndarray, side: float, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The balls that touch grid cell c are `balls[starts[c]:starts[c + 1]]`."""
    reach = radius * 1.001  # rounding must not hide a ball
    touches = []
    for ball, centre in enumerate(centres):
        first = [_cell(centre[a] - reach - low[a], side, cells[a]) for a in range(3)]
        last = [_cell(centre[a] + reach - low[a], side, cells[a]) for a in range(3)]
        for i in range(first[0], last[0] + 1):
            for j in range(first[1], last[1] + 1):
                for k in range(first[2], last[2] + 1):
                    touches.append(((i * cells[1] + j) * cells[2] + k, ball))
    starts = np.zeros(cells[0] * cells[1] * cells[2] + 1, np.int32)
    for cell, _ in touches:
        starts[cell] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    balls = np.empty(len(touches), np.uint32)
    for cell, ball in touches:
        starts[cell] -= 1
        balls[starts[cell]] = ball
    return starts, balls


@cpu_kernel
def _query(xyz: np.ndarray, centres: np.ndarray, radius: float, slots: int) -> np.ndarray:
    """Offer each point in turn to the balls that touch its cell, which fills them in order."""
    low, cells, side = np.zeros(3), np.zeros(3, np.int64), radius
    for axis in range(3):
        low[axis] = centres[:, axis].min()
        side = max(side, (centres[:, axis].max() - low[axis]) / _MAX_CELLS)
    for axis in range(3):
        cells[axis] = _cell(centres[:, axis].max() - low[axis], side, _MAX_CELLS) + 1
    starts, balls = _list_balls_by_cell(centres, radius, low, side, cells)

    found = np.zeros((len(centres), slots + 1), np.int32)  # a full ball writes to the spare slot
    counts = np.zeros(len(centres), np.uint32)
    limit = np.float32(radius * radius)
    for point in range(len(xyz)):
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        cell = _cell(x - low[0], side, cells[0]) * cells[1] + _cell(y - low[1], side, cells[1])
        cell = cell * cells[2] + _cell(z - low[2], side, cells[2])
        for entry in range(starts[cell], starts[cell + 1]):
            ball = balls[entry]
            dx, dy, dz = centres[ball, 0] - x, centres[ball, 1] - y, centres[ball, 2] - z
            found[ball, counts[ball]] = point  # kept only if counted: no branch to mispredict
            counts[ball] += (dx * dx + dy * dy + dz * dz < limit) & (counts[ball] < slots)
    for ball, count in enumerate(counts):
        found[ball, count:] = found[ball, 0] if count else 0
    return found[:, :slots]
