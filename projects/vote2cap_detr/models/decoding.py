"""Greedy and beam search over a key/value cache. Shapes: M objects, R rows, S steps."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..acceleration.graphs import is_capturing
from ..ops.points import take_rows
from ..text.vocabulary import EOS
from .language_model import KeysAndValues, LanguageModel


class Continuation:
    """Sentences under way: `rows` for each object, extended one word at a time.

    An object's rows share one cache that is only appended to. A mask marks the slots of each
    row's ancestors, so reordering beams moves no keys or values.
    """

    def __init__(
        self, model: LanguageModel, prefix: Tensor, context: Tensor | None, rows: int, steps: int
    ) -> None:
        objects, length, width = prefix.shape
        self.model, self.position, self.used = model, length, length
        self.objects = torch.arange(objects, device=prefix.device)
        slots = length + rows * steps
        slots += -slots % 16  # fused attention would copy a mask that is not aligned
        shape = (objects, model.heads, slots, width // model.heads)
        self.caches = [(prefix.new_empty(shape), prefix.new_empty(shape)) for _ in model.blocks]
        self.contexts = model.project_context(context)
        self.mask = prefix.new_zeros(objects, rows, slots)
        self.own_slot = torch.eye(rows, device=prefix.device).log()

        causal = prefix.new_ones(length, length, dtype=torch.bool).tril()
        hidden = model(prefix + model.positions[:length], causal, self.contexts, self.caches)
        self.first_logits = model.logits(hidden[:, -1])

    def extend(self, words: Tensor, parents: Tensor | None = None) -> Tensor:
        """Logits [M, R, words] after appending words [M, R] to the rows `parents` [M, R]."""
        if parents is not None:
            self.mask = take_rows(self.mask, parents)
        start, self.used = self.used, self.used + words.shape[1]
        self.mask[:, :, start : self.used] = self.own_slot
        x = self.model.words(words) + self.model.positions[self.position]
        self.position += 1
        mask = self.mask[:, None, :, : self.used]
        return self.model.logits(self.model(x, mask, self.contexts, self.caches))

    def drop(self, done: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        """Forget objects that are done [M], once that pays, and cut `states` to match."""
        if 4 * int(done.sum()) < len(done):
            return states
        live = (~done).nonzero()[:, 0]

        def cut(pair: KeysAndValues) -> KeysAndValues:
            return pair[0].index_select(0, live), pair[1].index_select(0, live)

        self.objects, self.mask = self.objects[live], self.mask[live]
        self.caches = [cut(pair) for pair in self.caches]
        self.contexts = [pair and cut(pair) for pair in self.contexts]
        return tuple(state[live] for state in states)


class Beams(NamedTuple):
    """Finished sentences, best first."""

    words: Tensor  # [M, kept, S]: `eos` from the sentence's end on
    lengths: Tensor  # [M, kept]: counting the final `eos`
    scores: Tensor  # [M, kept]: mean log-probability per word
    first_words: Tensor  # [M, R]: those over which the first step's softmax ran


def greedy_search(
    model: LanguageModel, prefix: Tensor, context: Tensor | None, steps: int
) -> Tensor:
    """Words [M, S]. Those after a sentence's first `eos` mean nothing."""
    state = Continuation(model, prefix, context, 1, steps)
    words = state.first_logits.argmax(-1, keepdim=True)
    sentences = words.new_full((len(words), steps), EOS)
    sentences[:, :1] = words
    ended = words[:, 0] == EOS
    for step in range(1, steps):
        if not is_capturing():
            words, ended = state.drop(ended, words, ended)
            if not len(words):
                break
        words = state.extend(words).argmax(-1)
        sentences[state.objects, step] = words[:, 0]
        ended = ended | (words[:, 0] == EOS)
    return sentences


def beam_search(
    model: LanguageModel, prefix: Tensor, context: Tensor | None, steps: int, width: int, keep: int
) -> Beams:
    """The `keep` best sentences from `width` beams.

    As in the authors' program, the first step's softmax runs over its `width` best words only,
    and an `eos` there ends nothing. A captured search runs all steps, with the same result.
    """
    state = Continuation(model, prefix, context, width, steps)
    sums, first_words = state.first_logits.topk(width)
    sums, words = sums.log_softmax(-1), first_words
    parents = torch.arange(width, device=words.device).expand_as(words)
    sentences = words.new_full((*words.shape, steps), EOS)
    sentences[..., 0] = words
    finished = words.new_zeros(len(words), steps, width, steps)
    scores = sums.new_full((len(words), steps, width), -torch.inf)

    for step in range(1, steps):
        candidates = state.extend(words, parents).log_softmax(-1).add_(sums[..., None])
        if step < steps - 1:
            sums, parents, words = _best_continuations(candidates, width)
            sentences = take_rows(sentences, parents)
        else:
            sums, words = candidates[..., EOS], torch.full_like(words, EOS)
        sentences[..., step] = words
        ended = words == EOS
        finished[state.objects, step] = sentences
        scores[state.objects, step] = torch.where(ended, sums / (step + 1), -torch.inf)
        sums = sums.masked_fill(ended, -torch.inf)

        if not is_capturing():
            # A sum only falls, so a live beam can at best score its sum over the longest length.
            done = sums.amax(1) / steps <= scores[state.objects].flatten(1).topk(keep).values[:, -1]
            sums, words, parents, sentences = state.drop(done, sums, words, parents, sentences)
            if not len(words):
                break

    scores, best = scores.flatten(1).topk(keep)
    return Beams(take_rows(finished.flatten(1, 2), best), best // width + 1, scores, first_words)


def _best_continuations(candidates: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The sums, rows and words [M, count] of the best of candidates [M, R, words]."""
    # Only the words that are best in some row can win, and `topk` is slow over all.
    words = candidates.amax(1).topk(count).indices
    shortlist = candidates.gather(2, words[:, None].expand(-1, candidates.shape[1], -1))
    sums, pairs = shortlist.flatten(1).topk(count)
    return sums, pairs // count, words.gather(1, pairs % count)


def score_beams(logits: Tensor, beams: Beams) -> Tensor:
    """The search's scores [M, kept] again, from teacher-forced logits [M, kept, S, words]."""
    words = beams.words[..., : logits.shape[2]]
    rivals = logits[:, :, 0].gather(2, beams.first_words[:, None].expand(-1, words.shape[1], -1))
    totals = torch.cat([rivals.logsumexp(2, keepdim=True), logits[:, :, 1:].logsumexp(3)], dim=2)
    log_probs = logits.gather(3, words[..., None])[..., 0] - totals
    spoken = torch.arange(words.shape[2], device=words.device) < beams.lengths[..., None]
    return (log_probs * spoken).sum(2) / beams.lengths
