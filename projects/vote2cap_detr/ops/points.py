"""Small helpers for batches of points."""

import torch
from torch import Tensor


def checked_points(xyz: Tensor) -> Tensor:
    """Points [B, N, 3] as the kernels take them: contiguous float32, outside autograd."""
    if xyz.ndim != 3 or xyz.shape[1] == 0 or xyz.shape[2] != 3:
        raise ValueError(f"expected points of shape [B, N > 0, 3], not {list(xyz.shape)}")
    return xyz.detach().float().contiguous()


def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """[..., M, N] between points [..., M, 3] and [..., N, 3].

    From differences, since a matrix product is too coarse for small radii far from the origin.
    """
    dx, dy, dz = (first[..., :, None, axis] - second[..., None, :, axis] for axis in range(3))
    return dx * dx + dy * dy + dz * dz


def take_rows(values: Tensor, indices: Tensor) -> Tensor:
    """Rows [B, M, C] of values [B, N, C] at indices [B, M]."""
    return values.gather(1, indices[..., None].expand(-1, -1, values.shape[-1]))


def take_members(values: Tensor, balls: Tensor) -> Tensor:
    """Rows [B, M, slots, C] of values [B, N, C] in balls [B, M, slots]."""
    first_rows = torch.arange(len(values), device=values.device)[:, None, None] * values.shape[1]
    rows = values.flatten(0, 1).index_select(0, (balls + first_rows).flatten())
    return rows.unflatten(0, balls.shape)
