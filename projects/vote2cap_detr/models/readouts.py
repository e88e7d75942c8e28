"""What the model can tell of a scan's objects beyond their boxes and one caption each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from mmdet3d.structures import Det3DDataSample, PointData
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..errors import InputError
from ..text.vocabulary import EOS, PAD, UNK, Sentence
from .dcc_head import DCCHead, Prompt
from .structures import Clues

MAX_CAPTIONS = 20
# Each word of each has a logit for the whole vocabulary. Past 32 MB, those cost page faults.
_CAPTIONS_AT_ONCE, _SENTENCES_AT_ONCE = 128, 32
_SENTENCES_PER_PROMPT = 8  # their attention is computed together, at a cost that is quadratic


class Alternative(NamedTuple):
    caption: str
    probability: float  # of the whole sentence, with its end
    word_probability: float  # the geometric mean by which the search ranks it


@dataclass(frozen=True)
class Readouts:
    """As a sample's `readouts`, these add fields to its `pred_instances_3d`.

    Args:
        num_captions: For `alternatives`: up to so many of the beam search's best, best first.
        sentences: For `sentence_fits` [M, sentences]: the log-probability that an object's
            caption begins with each. Unknown words, and those past `max_steps`, do not count.
        features: For `features` [M, query width]. The sample also gets the encoder's
            `pred_tokens`, with `xyz` [T, 3] and `features` [T, C].
    """

    num_captions: int = 0
    sentences: Sequence[Sentence] = ()
    features: bool = False

    def __post_init__(self) -> None:
        if self.num_captions not in range(MAX_CAPTIONS + 1):
            raise InputError(
                f"the number of captions must lie in 0..{MAX_CAPTIONS}, not {self.num_captions}."
            )

    def check(self, head: DCCHead | None) -> None:
        if head is None and (self.num_captions or self.sentences):
            raise InputError(
                "this model has no captioner, so it can neither give nor rate captions."
            )

    def add_to(
        self, sample: Det3DDataSample, head: DCCHead | None, clues: Clues, scan: int
    ) -> None:
        """`scan` is the sample's place in the batch of the `clues`."""
        self.check(head)
        objects = sample.pred_instances_3d
        queries = objects.queries.to(clues.features.device)
        if self.features:
            objects.features = clues.features[scan, queries].float().cpu()
            xyz, features = clues.memory.xyz[scan], clues.memory.features[scan].float()
            sample.pred_tokens = PointData(xyz=xyz.cpu(), features=features.cpu())
        if head and self.num_captions:
            prompts = _prompts(head, clues, scan, queries, _CAPTIONS_AT_ONCE // self.num_captions)
            found = (_alternatives(head, prompt, self.num_captions) for prompt in prompts)
            objects.alternatives = [each for chunk in found for each in chunk]
        if head and self.sentences:
            rows = min(len(self.sentences), _SENTENCES_PER_PROMPT)
            prompts = _prompts(head, clues, scan, queries, _SENTENCES_AT_ONCE // rows)
            fits = [_sentence_fits(head, prompt, self.sentences) for prompt in prompts]
            objects.sentence_fits = torch.cat([torch.empty(0, len(self.sentences)), *fits])


def _prompts(
    head: DCCHead, clues: Clues, scan: int, queries: Tensor, step: int
) -> Iterator[Prompt]:
    for start in range(0, len(queries), step):
        chunk = queries[start : start + step]
        yield head(clues, torch.full_like(chunk, scan), chunk)


def _alternatives(head: DCCHead, prompt: Prompt, count: int) -> Iterator[list[Alternative]]:
    beams = head.beam_search(prompt, keep=min(count, head.beam_width * head.max_steps))
    words = beams.words[..., : int(beams.lengths.max())]
    ends = words == EOS
    spoken = ends.cumsum(2) - ends.long() == 0  # up to the first `eos`, and that too
    totals = (head.word_log_probs(prompt, words) * spoken).sum(2)
    for rows in zip(words.tolist(), totals.exp().tolist(), beams.scores.tolist(), strict=True):
        distinct: dict[str, Alternative] = {}
        for ids, probability, score in zip(*rows, strict=True):
            caption = " ".join(head.vocabulary.decode(ids))
            if score > -math.inf:  # else the search finished fewer sentences than were asked for
                distinct.setdefault(caption, Alternative(caption, probability, math.exp(score)))
        yield list(distinct.values())


def _sentence_fits(head: DCCHead, prompt: Prompt, sentences: Sequence[Sentence]) -> Tensor:
    by_length, fits = torch.tensor([*map(len, sentences)]).argsort(), []  # for less padding
    for indices in by_length.split(_SENTENCES_PER_PROMPT):
        chunk = [sentences[index] for index in indices.tolist()]
        ids = [torch.tensor(head.vocabulary.encode(each[: head.max_steps])) for each in chunk]
        words = pad_sequence(ids, batch_first=True, padding_value=PAD).to(prompt.prefix.device)
        log_probs = head.word_log_probs(prompt, words.expand(len(prompt.prefix), -1, -1))
        fits.append((log_probs * ((words != PAD) & (words != UNK))).sum(2))
    return torch.cat(fits, dim=1).cpu()[:, by_length.argsort()]
