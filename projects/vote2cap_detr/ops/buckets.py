"""Cutting a cloud into compact groups of points, so that far groups can be skipped whole."""

import torch
from torch import Tensor

_CELLS = 32  # per axis: three 5-bit cell numbers fit an int16


def spatial_order(xyz: Tensor) -> Tensor:
    """Indices [..., N] that sort points [..., 3, N] along a Z-order curve."""
    shifted = xyz - xyz.amin(-1, keepdim=True)
    side = shifted.amax((-2, -1), keepdim=True).clamp(min=1e-6)
    bits = (shifted * ((_CELLS - 0.5) / side)).short()
    for shift, mask in ((8, 0x100F), (4, 0x10C3), (2, 0x1249)):
        bits = (bits | bits << shift) & mask
    x, y, z = bits.unbind(-2)
    return torch.argsort(x | y << 1 | z << 2, stable=True)


def split_into_buckets(xyz: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Points [B, N, 3] as coordinates [B, 3, buckets, size] and indices [B, buckets, size].

    The last bucket is filled by repeating its last point.
    """
    by_axis = xyz.mT.contiguous()
    order = spatial_order(by_axis)
    order = torch.cat([order, order[:, -1:].expand(-1, -order.shape[1] % size)], dim=1)
    coordinates = by_axis.gather(2, order[:, None].expand(-1, 3, -1))
    return coordinates.unflatten(2, (-1, size)), order.unflatten(1, (-1, size))
