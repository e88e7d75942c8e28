"""Attention, in general and where a token sees only the tokens near it."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .cpu import attention as cpu
from .plain import wants_plain
from .points import squared_distances


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, dropout_p: float = 0.0
) -> Tensor:
    """As torch's. The mask must leave every query a key, and be the same for all heads."""
    if query.is_cuda or torch.compiler.is_compiling():
        return scaled_dot_product_attention(query, key, value, mask, dropout_p)
    return cpu.attention(query, key, value, mask, dropout_p)


def radius_attention(
    query: Tensor, key: Tensor, value: Tensor, xyz: Tensor, radius: float, dropout_p: float = 0.0
) -> Tensor:
    """Attend within `radius`. Query, key, value and result are [B, H, T, D]; `xyz` is [B, T, 3]."""
    if xyz.is_cuda or wants_plain() or xyz.shape[1] <= 4 * cpu.BLOCK:
        return radius_attention_reference(query, key, value, xyz, radius, dropout_p)
    return cpu.radius_attention(query, key, value, xyz, radius, dropout_p)


def radius_attention_reference(
    query: Tensor, key: Tensor, value: Tensor, xyz: Tensor, radius: float, dropout_p: float = 0.0
) -> Tensor:
    near = squared_distances(xyz, xyz) < radius**2
    return attention(query, key, value, near[:, None], dropout_p)
