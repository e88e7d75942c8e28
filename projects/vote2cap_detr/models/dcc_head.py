"""The dual-clued captioner: a query says which object, and the tokens near it say where."""

from typing import Annotated, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ..checkpoints.contents import from_tensor, to_tensor
from ..errors import InputError
from ..ops.dropout import Dropout
from ..ops.points import squared_distances
from ..parts import DropoutRate, Free, PartConfig, Tied, build_part, checked, of_type
from ..text.vocabulary import PAD, Vocabulary
from .decoding import Beams, beam_search, greedy_search, score_beams
from .language_model import LanguageModel
from .layers import FourierEmbedding, projection
from .structures import Clues


class Prompt(NamedTuple):
    prefix: Tensor  # [M, 1 or 2, C]: in place of a start token
    context: Tensor | None  # [M, context size, C]


@MODELS.register_module()
class DCCHead(BaseModule):
    """Its vocabulary comes from the training data or with the weights, and is saved with them.

    Args:
        width: Its own, and that of the tokens.
        query_width: That of the queries, if it differs.
        context_size: How many of the nearest encoder tokens a caption attends to; 0 for none.
        max_steps: The longest caption, counting `eos`.
        spatial_clues: As ++ does, add the query's position to the prefix, and each context
            token's rank by distance to that token.
        num_adapters: For ++, the number of decoder layers, each of which gets an adapter that
            feeds a second stream of queries, for captions alone.
    """

    @checked
    def __init__(
        self,
        width: int,
        context_size: Tied[NonNegativeInt],
        language_model: Annotated[PartConfig, of_type("LanguageModel")],
        max_steps: Annotated[int, Field(ge=2)],
        beam_width: PositiveInt,
        loss_weight: Free[NonNegativeFloat],
        spatial_clues: Tied[bool] = False,
        num_adapters: NonNegativeInt = 0,
        adapter_dropout: DropoutRate = 0.3,
        query_width: PositiveInt | None = None,
    ) -> None:
        super().__init__()
        self.context_size = context_size
        self.max_steps = max_steps
        self.beam_width = beam_width
        self.loss_weight = loss_weight
        self.spatial_clues = spatial_clues
        self.vocabulary = Vocabulary()

        self.prefix = projection(width, in_width=query_width)
        if spatial_clues:
            self.fourier = FourierEmbedding(width)
            self.position_prefix = projection(width)
        if context_size:
            plain = (nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
            self.context = projection(width) if spatial_clues else nn.Sequential(*plain)
        self.adapters = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width),
                *projection(width, dropout=adapter_dropout),
                Dropout(adapter_dropout),
            )
            for _ in range(num_adapters)
        )
        self.language_model: LanguageModel = build_part(
            language_model,
            width=width,
            num_words=len(self.vocabulary),
            max_positions=max(2 + max_steps, context_size),
            with_context=context_size > 0,
        )

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        if len(vocabulary) != len(self.vocabulary):
            self.language_model.reset_words(len(vocabulary))
        self.vocabulary = vocabulary

    def get_extra_state(self) -> Tensor:
        return to_tensor(self.vocabulary.words)

    def set_extra_state(self, state: Tensor) -> None:
        self.set_vocabulary(Vocabulary(from_tensor(state)))

    def forward(self, clues: Clues, scans: Tensor, queries: Tensor) -> Prompt:
        """The prompts of the queries [M] in scans [M]."""
        if len(self.vocabulary) < self.beam_width:
            raise InputError("the captioner has no vocabulary: load a checkpoint, or train it.")
        prefix = [self.prefix(select_rows(clues.features, scans, queries))]
        if self.spatial_clues:
            places = select_rows(self.fourier(clues.positions, clues.bounds), scans, queries)
            prefix.append(self.position_prefix(places))
        context = self._context(clues, scans, queries) if self.context_size else None
        return Prompt(torch.stack(prefix, dim=1).float(), context)

    def _context(self, clues: Clues, scans: Tensor, queries: Tensor) -> Tensor:
        positions = select_rows(clues.positions.detach(), scans, queries)
        distances = squared_distances(positions[:, None], clues.memory.xyz[scans])[:, 0]
        nearest = distances.topk(self.context_size, largest=False).indices
        context = select_rows(self.context(clues.memory.features).float(), scans[:, None], nearest)
        if self.spatial_clues:
            return context + self.language_model.positions[: self.context_size]
        return context

    def mle_loss(self, prompt: Prompt, words: Tensor) -> Tensor:
        """Mean cross-entropy over words [M, S], of which padding does not count."""
        logits = self.language_model.teacher_force(*prompt, words[:, None]).flatten(0, 2)
        total = cross_entropy(logits, words.flatten(), ignore_index=PAD, reduction="sum")
        return self.loss_weight * total / (words != PAD).sum().clamp(min=1)

    def scst_loss(self, prompt: Prompt, beams: Beams, advantages: Tensor) -> Tensor:
        """Raise each beam's score in proportion to its share [M, R] of the mean advantage."""
        scores = score_beams(self.language_model.teacher_force(*prompt, beams.words), beams)
        return -self.loss_weight * (advantages * scores).sum()

    def word_log_probs(self, prompt: Prompt, words: Tensor) -> Tensor:
        """Of each word of sentences [M, R, S], given those before it."""
        logits = self.language_model.teacher_force(*prompt, words)
        return logits.log_softmax(3).gather(3, words[..., None])[..., 0]

    def greedy_search(self, prompt: Prompt) -> Tensor:
        return greedy_search(self.language_model, *prompt, self.max_steps)

    def beam_search(self, prompt: Prompt, keep: int = 1) -> Beams:
        return beam_search(self.language_model, *prompt, self.max_steps, self.beam_width, keep)


def select_rows(values: Tensor, scans: Tensor, rows: Tensor) -> Tensor:
    """`values[scans, rows]`, whose gradient would be far slower to gather."""
    flat = scans * values.shape[1] + rows
    return values.flatten(0, 1).index_select(0, flat.flatten()).unflatten(0, flat.shape)
