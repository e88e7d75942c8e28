"""The 3DETR-m encoder: points to tokens that know their surroundings."""

from collections.abc import Sequence
from typing import Annotated

from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..errors import SettingError
from ..ops.attention import radius_attention
from ..ops.points import take_rows
from ..ops.sampling import farthest_point_sample
from ..parts import DropoutRate, Tied, build_part, checked
from .layers import Attention, feed_forward
from .set_abstraction import SetAbstractionConfig, build_keeping_width
from .structures import Bounds, Cloud, Tokens


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, hidden_width: int, dropout: float) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads, dropout)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = feed_forward(width, hidden_width, dropout)

    @fusable
    def forward(self, x: Tensor, xyz: Tensor, radius: float) -> Tensor:
        y = self.attention_norm(x)
        x = x + self.attention(
            y, self.attention.project(y, y), xyz, radius, attend=radius_attention
        )
        return x + self.feed_forward(self.feed_forward_norm(x))


@MODELS.register_module()
class MaskedEncoder3DETR(BaseModule):
    """Tokenises a cloud, then runs transformer layers in which a token sees only those nearby.

    Args:
        in_channels: A point's features, not counting xyz.
        num_tokens: How many tokens the first layer sees, and how many the others.
        tokenizer: The `SetAbstraction` from points to tokens.
        downsampler: The `SetAbstraction` after the first layer.
        radii: How far a token sees in each layer.
    """

    @checked
    def __init__(
        self,
        in_channels: int,
        num_tokens: tuple[PositiveInt, PositiveInt],
        tokenizer: SetAbstractionConfig,
        downsampler: SetAbstractionConfig,
        radii: Tied[Annotated[Sequence[PositiveFloat], Field(min_length=1)]],
        heads: Tied[PositiveInt],
        hidden_width: PositiveInt,
        dropout: DropoutRate,
    ) -> None:
        super().__init__()
        self.num_fine_tokens, self.num_tokens = num_tokens
        if self.num_tokens > self.num_fine_tokens:
            raise SettingError(f"the encoder's num_tokens {num_tokens} may fall, but not rise.")
        self.radii = tuple(radii)
        self.tokenizer = build_part(tokenizer, in_channels=in_channels)
        self.width = self.tokenizer.out_channels
        self.downsampler = build_keeping_width(downsampler, self.width)
        self.layers = nn.ModuleList(
            EncoderLayer(self.width, heads, hidden_width, dropout) for _ in radii
        )

    def sample_and_group(self, points: Tensor) -> Cloud:
        """Sample tokens from points [B, N, 3 + features], and find their neighbours."""
        xyz = points[..., :3].contiguous()
        samples = farthest_point_sample(xyz, self.num_fine_tokens)
        fine = take_rows(xyz, samples)
        # Farthest point sampling of such samples would return a prefix of them.
        token_balls = self.downsampler.find_balls(fine, fine[:, : self.num_tokens])
        point_balls = self.tokenizer.find_balls(xyz, fine)
        return Cloud(points, Bounds.around(xyz), samples, (point_balls, token_balls))

    def forward(self, cloud: Cloud) -> Tokens:
        xyz, features = cloud.points[..., :3], cloud.points[..., 3:]
        point_balls, token_balls = cloud.neighbours
        fine = take_rows(xyz, cloud.samples)
        x = self.tokenizer(xyz, features, fine, point_balls)
        x = self.layers[0](x, fine, self.radii[0])
        coarse = fine[:, : self.num_tokens].contiguous()
        x = self.downsampler(fine, x, coarse, token_balls)
        for layer, radius in zip(self.layers[1:], self.radii[1:], strict=True):
            x = layer(x, coarse, radius)
        return Tokens(coarse, x)
