"""The four caption scores of the literature, with pycocoevalcap's values."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .cider import CiderD
from .meteor import MeteorError, start_meteor
from .overlap import BLEU_ORDERS, bleu_counts, rouge_l

CAPTION_METRICS = ("CIDEr", "BLEU-4", "METEOR", "ROUGE-L")
METEOR_TIME_LIMIT = 300.0  # seconds

Candidates = Sequence[str]  # one sentence per object, words one space apart
References = Sequence[Sequence[str]]  # at least one such sentence per object


class Score(NamedTuple):
    corpus: float  # for BLEU-4 and METEOR this is not the mean of the sentences' scores
    sentences: np.ndarray  # [objects]


class NoScoreError(Exception):
    """A metric says nothing of these references."""


class CaptionScorer:
    """Some of the `CAPTION_METRICS`. METEOR is given up after `meteor_time_limit` seconds."""

    def __init__(
        self, metrics: Sequence[str] = CAPTION_METRICS, meteor_time_limit: float = METEOR_TIME_LIMIT
    ) -> None:
        self.metrics = (metrics,) if isinstance(metrics, str) else tuple(metrics)
        self.meteor_time_limit = meteor_time_limit
        if unknown := sorted(set(self.metrics) - set(CAPTION_METRICS)):
            raise InputError(f"Unknown caption metrics {unknown}: choose from {CAPTION_METRICS}.")

    def score(
        self, trials: Sequence[Candidates], references: References, note: Callable[[str], object]
    ) -> dict[str, list[Score]]:
        """For each metric, the score of each set of candidates against the same references.

        One that cannot be computed is left out, and `note` is told why.
        """
        scores = {}
        for name in self.metrics:
            try:
                scores[name] = {**SCORERS, "METEOR": self._meteor}[name](trials, references)
            except (MeteorError, NoScoreError) as error:
                note(f"{name} is left out of the results: {error}.")
        return scores

    def _meteor(self, trials: Sequence[Candidates], references: References) -> list[Score]:
        with start_meteor(self.meteor_time_limit) as meteor:
            return [Score(*meteor.score(trial, references)) for trial in trials]


def _cider(trials: Sequence[Candidates], references: References) -> list[Score]:
    # CiderD splits words itself, so a sentence can be a single token.
    documents = [[[sentence] for sentence in sentences] for sentences in references]
    candidates = [[[sentence] for sentence in own] for own in zip(*trials, strict=True)]
    if not (cider := CiderD(documents)).has_weights:
        raise NoScoreError(
            "it weighs words by their rarity, which needs several objects that are described "
            "differently"
        )
    return [Score(float(column.mean()), column) for column in cider.score(candidates, documents).T]


def _bleu(trials: Sequence[Candidates], references: References) -> list[Score]:
    """pycocoevalcap's formula. It would count every reference's n-grams anew for each trial."""
    from pycocoevalcap.bleu.bleu_scorer import BleuScorer

    scorers = [BleuScorer(n=BLEU_ORDERS) for _ in trials]
    for theirs, *candidates in zip(references, *trials, strict=True):
        counts = bleu_counts(set(candidates), theirs)
        for scorer, own in zip(scorers, candidates, strict=True):
            scorer.ctest.append(counts[own])
    results = (scorer.compute_score(option="closest") for scorer in scorers)
    return [Score(corpus[-1], np.array(sentences[-1])) for corpus, sentences in results]


def _rouge(trials: Sequence[Candidates], references: References) -> list[Score]:
    rows = []
    for theirs, *candidates in zip(references, *trials, strict=True):
        scored = {own: rouge_l(own, theirs) for own in set(candidates)}
        rows.append([scored[own] for own in candidates])
    return [Score(float(column.mean()), column) for column in np.array(rows).T]


SCORERS: dict[str, Callable[[Sequence[Candidates], References], list[Score]]] = {
    "CIDEr": _cider,
    "BLEU-4": _bleu,
    "ROUGE-L": _rouge,
}
