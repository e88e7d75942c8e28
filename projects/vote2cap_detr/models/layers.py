"""Small channels-last building blocks."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..errors import SettingError
from ..ops.attention import attention
from ..ops.dropout import Dropout
from .structures import Bounds


class RowWise(nn.Sequential):
    """Layers that take [rows, C], as a batch norm does, applied to [..., C]."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, -2)).unflatten(0, input.shape[:-1])


def normalised_layers(width: int, bias: bool = False, dropout: float = 0.0) -> list[nn.Module]:
    """Two rounds of linear, batch norm, ReLU and dropout, for a `RowWise`."""
    return [
        layer
        for _ in range(2)
        for layer in (
            nn.Linear(width, width, bias),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            Dropout(dropout),
        )
    ]


def projection(
    width: int, out_width: int | None = None, dropout: float = 0.0, in_width: int | None = None
) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(in_width or width, width),
        nn.LayerNorm(width),
        nn.ReLU(),
        Dropout(dropout),
        nn.Linear(width, out_width or width),
    )


def classifier(width: int, num_classes: int) -> nn.Linear:
    """Its last output is "no object", which at first weighs about as much as all the others."""
    linear = nn.Linear(width, num_classes + 1)
    linear.bias.data[-1] = math.log(num_classes)
    return linear


def feed_forward(width: int, hidden_width: int, dropout: float) -> nn.Sequential:
    first, second = nn.Linear(width, hidden_width), nn.Linear(hidden_width, width)
    nn.init.xavier_uniform_(first.weight)
    nn.init.xavier_uniform_(second.weight)
    return nn.Sequential(first, nn.ReLU(), Dropout(dropout), second, Dropout(dropout))


class Attention(nn.Module):
    """Multi-head attention whose keys and values are projected apart, so they can be kept."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        if width % heads:
            raise SettingError(f"{heads} heads cannot share a width of {width} evenly.")
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.dropout = Dropout(dropout)
        for linear in (self.query, self.key, self.value, self.out):
            # The first three are initialised as one matrix of thrice the height.
            nn.init.xavier_uniform_(linear.weight, gain=1 if linear is self.out else 0.5**0.5)
            nn.init.zeros_(linear.bias)

    def project(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """[B, S, C] to [B, heads, S, C / heads]."""
        return self._split(self.key(keys)), self._split(self.value(values))

    def forward(
        self,
        queries: Tensor,
        projected: tuple[Tensor, Tensor],
        *limits: object,
        attend: Callable[..., Tensor] = attention,
    ) -> Tensor:
        """Attend from queries [B, S, C]. `limits`, such as a mask, go on to `attend`."""
        dropout = self.dropout.p if self.training else 0.0
        heads = attend(self._split(self.query(queries)), *projected, *limits, dropout_p=dropout)
        return self.dropout(self.out(heads.transpose(1, 2).flatten(2)))

    def _split(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(2, (self.heads, -1)).transpose(1, 2)


class FourierEmbedding(nn.Module):
    """Sines and cosines of fixed random projections of a position within its scan."""

    frequencies: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.randn(3, width // 2))

    def forward(self, xyz: Tensor, bounds: Bounds) -> Tensor:
        turns = 2 * math.pi * (xyz.detach() - bounds.low) / bounds.extent
        with torch.autocast(xyz.device.type, enabled=False):
            angles = turns @ self.frequencies
        return torch.cat([angles.sin(), angles.cos()], dim=-1)
