"""The transformer decoder, in which queries consult each other and the scan."""

from typing import Annotated, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule, ModuleList
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..parts import DEFAULTS, DropoutRate, PartConfig, Tied, build_part, checked, of_type
from .layers import Attention, FourierEmbedding, feed_forward, projection
from .structures import Bounds, Tokens
from .vote_queries import Queries

_MAX_REFINEMENT = 0.1  # metres per layer and axis


class Decoded(NamedTuple):
    features: Tensor  # [L, B, Q, C]
    anchors: Tensor  # [L, B, Q, 3]: the position with which a query entered each layer
    refined: tuple[Tensor, ...]  # [B, Q, 3] after each refinement
    caption_features: Tensor  # [B, Q, C]


@MODELS.register_module()
class DecoderLayer(BaseModule):
    @checked
    def __init__(
        self, width: int, heads: Tied[PositiveInt], hidden_width: PositiveInt, dropout: DropoutRate
    ) -> None:
        super().__init__()
        self.self_norm = nn.LayerNorm(width)
        self.self_attention = Attention(width, heads, dropout)
        self.cross_norm = nn.LayerNorm(width)
        self.cross_attention = Attention(width, heads, dropout)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = feed_forward(width, hidden_width, dropout)

    @fusable
    def forward(self, x: Tensor, embedding: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Update streams of queries [B, streams, Q, C], which never attend to each other."""
        embedding = embedding[:, None]
        y = self.self_norm(x)
        placed = (y + embedding).flatten(0, 1)
        peers = self.self_attention.project(placed, y.flatten(0, 1))
        x = x + self.self_attention(placed, peers).view_as(x)
        placed = (self.cross_norm(x) + embedding).flatten(1, 2)
        x = x + self.cross_attention(placed, self.cross_attention.project(keys, values)).view_as(x)
        return x + self.feed_forward(self.feed_forward_norm(x))


@MODELS.register_module()
class QueryDecoder(BaseModule):
    """Decoder layers, of which the first `num_refinements` also move the queries, as ++ does.

    Args:
        layer: Each layer's config. It is offered `width`, `heads`, `hidden_width` and `dropout`.
    """

    @checked
    def __init__(
        self,
        width: int,
        num_layers: PositiveInt,
        heads: Tied[PositiveInt],
        hidden_width: PositiveInt,
        dropout: DropoutRate,
        num_refinements: NonNegativeInt = 0,
        refinement_dropout: DropoutRate = 0.3,
        layer: Annotated[PartConfig, of_type("DecoderLayer")] = DEFAULTS,
    ) -> None:
        super().__init__()
        self.fourier = FourierEmbedding(width)
        self.query_embedding = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )
        shape = dict(width=width, heads=heads, hidden_width=hidden_width, dropout=dropout)
        self.layers = ModuleList(build_part(layer, MODELS, **shape) for _ in range(num_layers))
        self.norm = nn.LayerNorm(width)
        self.refiners = nn.ModuleList(
            projection(width, 3, refinement_dropout) for _ in range(num_refinements)
        )

    def forward(
        self,
        queries: Queries,
        memory: Tokens,
        bounds: Bounds,
        adapters: nn.ModuleList | None = None,
    ) -> Decoded:
        """`adapters`, one per layer, feed a second stream that serves only the captioner."""
        values = memory.features
        keys = (values + self.fourier(memory.xyz, bounds)).to(values.dtype)
        positions, embedding = queries.positions, None
        x = queries.features[:, None].repeat(1, 2 if adapters else 1, 1, 1)
        outputs, anchors, refined = [], [], []
        for index, layer in enumerate(self.layers):
            if embedding is None:
                embedding = self.query_embedding(self.fourier(positions, bounds))
            if adapters:
                x = _feed_caption_stream(x, adapters[index])
            x = layer(x, embedding, keys, values)
            outputs.append(x)
            anchors.append(positions)
            if index < len(self.refiners):
                shift = self.refiners[index](self.norm(x[:, 0])).float().sigmoid() * 2 - 1
                positions, embedding = positions + shift * _MAX_REFINEMENT, None
                refined.append(positions)
        features = self.norm(torch.stack(outputs)[:, :, 0])
        return Decoded(features, torch.stack(anchors), tuple(refined), self.norm(x[:, -1]))


@fusable
def _feed_caption_stream(x: Tensor, adapter: nn.Module) -> Tensor:
    for_boxes, for_captions = x.unbind(1)
    return torch.stack([for_boxes, for_captions + adapter(for_boxes)], dim=1)
