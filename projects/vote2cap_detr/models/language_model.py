"""A small GPT-2 with cross-attention, which writes several sentences per object at once."""

from collections.abc import Iterable, Sequence
from typing import cast

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import linear

from ..ops.dropout import Dropout
from ..parts import DropoutRate, Free, Tied, checked
from .layers import Attention

KeysAndValues = tuple[Tensor, Tensor]  # [M, heads, slots, C / heads] each


def sinusoids(positions: int, width: int) -> Tensor:
    exponents = torch.arange(0, width, 2, dtype=torch.float64) / width
    angles = torch.arange(positions)[:, None] / 10000**exponents
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1).float()


class Block(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, with_context: bool) -> None:
        super().__init__()
        self.self_norm = nn.LayerNorm(width)
        self.self_attention = Attention(width, heads, dropout)
        if with_context:
            self.cross_norm = nn.LayerNorm(width)
            self.cross_attention = Attention(width, heads, dropout)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width),
            nn.GELU(approximate="tanh"),
            nn.Linear(4 * width, width),
            Dropout(dropout),
        )

    def forward(
        self, x: Tensor, mask: Tensor, context: KeysAndValues | None, cache: KeysAndValues | None
    ) -> Tensor:
        """Update tokens [M, S, C]. With a cache, they fill the last S of the mask's slots."""
        y = self.self_norm(x)
        keys, values = self.self_attention.project(y, y)
        if cache is not None:
            end = mask.shape[-1]
            for kept, new in zip(cache, (keys, values), strict=True):
                kept[:, :, end - x.shape[1] : end] = new
            keys, values = (kept[:, :, :end] for kept in cache)
        x = x + self.self_attention(y, (keys, values), mask)
        if context is not None:
            x = x + self.cross_attention(self.cross_norm(x), context)
        return x + self.feed_forward(self.feed_forward_norm(x))


@MODELS.register_module()
class LanguageModel(BaseModule):
    positions: Tensor

    @checked
    def __init__(
        self,
        width: int,
        num_words: int,
        max_positions: int,
        with_context: bool,
        num_layers: PositiveInt,
        heads: Tied[PositiveInt],
        dropout: DropoutRate,
        init_std: Free[PositiveFloat] = 0.02,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.init_std = init_std
        self.words = nn.Embedding(num_words, width)
        self.register_buffer("positions", sinusoids(max_positions, width), persistent=False)
        self.dropout = Dropout(dropout)
        self.blocks = nn.ModuleList(
            Block(width, heads, dropout, with_context) for _ in range(num_layers)
        )
        self.norm = nn.LayerNorm(width)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.normal_(module.weight, std=self.init_std)
            if isinstance(module, nn.Linear):
                nn.init.zeros_(module.bias)

    def reset_words(self, count: int) -> None:
        """Draw embeddings for `count` words into the parameter that an optimizer may hold."""
        weight = self.words.weight
        weight.data = weight.new_empty(count, weight.shape[1]).normal_(std=self.init_std)
        weight.grad, self.words.num_embeddings = None, count

    def word_rows(self, words: Sequence[str]) -> dict[str, Sequence[str]]:
        """What each row of these weights stands for, so that a warm start can match them."""
        return {"words.weight": words}

    def project_context(self, context: Tensor | None) -> list[KeysAndValues | None]:
        blocks = cast(Iterable[Block], self.blocks)
        return [
            None if context is None else block.cross_attention.project(context, context)
            for block in blocks
        ]

    def forward(
        self,
        x: Tensor,
        mask: Tensor,
        contexts: list[KeysAndValues | None],
        caches: list[KeysAndValues] | None = None,
    ) -> Tensor:
        """Hidden states [M, S, C] for embeddings [M, S, C] that include their positions."""
        x = self.dropout(x)
        for index, block in enumerate(self.blocks):
            x = block(x, mask, contexts[index], caches[index] if caches else None)
        return self.norm(x)

    def logits(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self.words.weight).float()

    def teacher_force(self, prefix: Tensor, context: Tensor | None, sentences: Tensor) -> Tensor:
        """Logits [M, R, S, words] of each word of sentences [M, R, S], given those before it."""
        _, rows, length = sentences.shape
        x = torch.cat(
            [prefix[:, None].expand(-1, rows, -1, -1), self.words(sentences[..., :-1])], 2
        )
        x = x + self.positions[: x.shape[2]]
        causal = x.new_ones(x.shape[2], x.shape[2], dtype=torch.bool).tril()
        hidden = self(
            x.flatten(1, 2), torch.block_diag(*[causal] * rows), self.project_context(context)
        )
        return self.logits(hidden.view_as(x)[:, :, -length:])
