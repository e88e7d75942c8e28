"""The four caption scores of the literature, with pycocoevalcap's values."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .cider import CiderD
from .meteor import TIME_LIMIT, Meteor, MeteorError, meteor_score
from .overlap import bleu_counts, bleu_score, rouge_l

CAPTION_METRICS = ("CIDEr", "BLEU-4", "METEOR", "ROUGE-L")

Candidates = Sequence[str]  # one sentence per object, words one space apart
References = Sequence[Sequence[str]]  # at least one such sentence per object


class Score(NamedTuple):
    """The score of any set of objects is a formula of the sum of their statistics."""

    statistics: np.ndarray  # [objects, n]
    formula: Callable[[np.ndarray], np.ndarray]  # [..., n] to [...]

    @classmethod
    def mean_of(cls, values: np.ndarray) -> "Score":
        return cls(np.column_stack([values, np.ones(len(values))]), _mean)

    @property
    def is_mean(self) -> bool:
        """Whether the corpus scores the mean of its sentences. BLEU-4 and METEOR do not."""
        return self.formula is _mean

    @property
    def corpus(self) -> float:
        return float(self.formula(self.statistics.sum(axis=0)))

    @property
    def sentences(self) -> np.ndarray:
        return self.formula(self.statistics)


def _mean(sums: np.ndarray) -> np.ndarray:
    return sums[..., 0] / sums[..., 1]


class NoScoreError(Exception):
    """A metric says nothing of these references."""


class CaptionScorer:
    """Some of the `CAPTION_METRICS`. METEOR is given up after `meteor_time_limit` seconds."""

    def __init__(
        self, metrics: Sequence[str] = CAPTION_METRICS, meteor_time_limit: float = TIME_LIMIT
    ) -> None:
        self.metrics = (metrics,) if isinstance(metrics, str) else tuple(metrics)
        self.meteor_time_limit = meteor_time_limit
        self._meteor = Meteor()
        if unknown := sorted(set(self.metrics) - set(CAPTION_METRICS)):
            raise InputError(f"Unknown caption metrics {unknown}: choose from {CAPTION_METRICS}.")

    def expect(self, words: Iterable[str]) -> None:
        """Name the words of all sentences to come, so that METEOR starts only once."""
        self._meteor = Meteor(words)

    def begin(self, trials: Sequence[Candidates], references: References) -> None:
        """Let METEOR work in the background on some of what `score` will be given."""
        if "METEOR" in self.metrics:
            self._meteor.request([*chain(*trials)], [*references] * len(trials))

    def score(
        self, trials: Sequence[Candidates], references: References, note: Callable[[str], object]
    ) -> dict[str, list[Score]]:
        """For each metric, the score of each set of candidates against the same references.

        One that cannot be computed is left out, and `note` is told why.
        """
        scorers, scores = {**SCORERS, "METEOR": self._score_meteor}, {}
        try:
            self.begin(trials, references)
            for name in sorted(self.metrics, key="METEOR".__eq__):  # last, as Java works meanwhile
                try:
                    scores[name] = scorers[name](trials, references)
                except (MeteorError, NoScoreError) as error:
                    note(f"{name} is left out of the results: {error}.")
        finally:
            self._meteor.close()
        return {name: scores[name] for name in self.metrics if name in scores}

    def _score_meteor(self, trials: Sequence[Candidates], references: References) -> list[Score]:
        limit = self.meteor_time_limit
        return [Score(self._meteor.statistics(x, references, limit), meteor_score) for x in trials]


def corpus_documents(references: References) -> list[list[list[str]]]:
    """For `CiderD`, which splits words itself, so a sentence can be a single token."""
    return [[[sentence] for sentence in sentences] for sentences in references]


def _cider(trials: Sequence[Candidates], references: References) -> list[Score]:
    documents = corpus_documents(references)
    if not (cider := CiderD(documents)).has_weights:
        raise NoScoreError(
            "it weighs words by their rarity, which needs several objects that are described "
            "differently"
        )
    candidates = corpus_documents([*zip(*trials, strict=True)])
    return [*map(Score.mean_of, cider.score(candidates, documents).T)]


def _bleu(trials: Sequence[Candidates], references: References) -> list[Score]:
    rows = []
    for theirs, *candidates in zip(references, *trials, strict=True):
        counts = bleu_counts(set(candidates), theirs)
        rows.append([counts[own] for own in candidates])
    return [Score(counts, bleu_score) for counts in np.array(rows).swapaxes(0, 1)]


def _rouge(trials: Sequence[Candidates], references: References) -> list[Score]:
    rows = []
    for theirs, *candidates in zip(references, *trials, strict=True):
        scored = {own: rouge_l(own, theirs) for own in set(candidates)}
        rows.append([scored[own] for own in candidates])
    return [*map(Score.mean_of, np.array(rows).T)]


SCORERS: dict[str, Callable[[Sequence[Candidates], References], list[Score]]] = {
    "CIDEr": _cider,
    "BLEU-4": _bleu,
    "ROUGE-L": _rouge,
}
