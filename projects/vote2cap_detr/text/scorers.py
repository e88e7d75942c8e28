"""The four caption scores of the literature, with pycocoevalcap's values."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from mmengine.logging import print_log

from .cider import CiderD
from .meteor import MeteorError, start_meteor
from .overlap import BLEU_ORDERS, bleu_counts, rouge_l

CAPTION_METRICS = ("CIDEr", "BLEU-4", "METEOR", "ROUGE-L")

Candidates = Sequence[str]  # one sentence per object, words one space apart
References = Sequence[Sequence[str]]  # at least one such sentence per object


class Score(NamedTuple):
    corpus: float  # for BLEU-4 and METEOR this is not the mean of the sentences' scores
    sentences: np.ndarray  # [objects]


def score_captions(
    trials: Sequence[Candidates],
    references: References,
    metrics: Sequence[str] = CAPTION_METRICS,
    meteor_time_limit: float = 300.0,
) -> dict[str, list[Score]]:
    """For each metric, the score of each set of candidates against the same references.

    If METEOR fails or needs more than its limit in seconds, it is logged and left out.
    """
    scores: dict[str, list[Score]] = {}

    def score_in_python() -> None:
        for name in metrics:
            if name != "METEOR" and name not in scores:
                scores[name] = _SCORERS[name](trials, references)

    try:
        with start_meteor(meteor_time_limit) if "METEOR" in metrics else nullcontext() as meteor:
            if meteor:
                score_in_python()  # while Java loads its tables
                scores["METEOR"] = [Score(*meteor.score(trial, references)) for trial in trials]
    except MeteorError as error:
        print_log(f"METEOR is left out of the results: {error}", "current", logging.ERROR)
    score_in_python()
    return {name: scores[name] for name in metrics if name in scores}


def _cider(trials: Sequence[Candidates], references: References) -> list[Score]:
    # CiderD splits words itself, so a sentence can be a single token.
    documents = [[[sentence] for sentence in sentences] for sentences in references]
    candidates = [[[sentence] for sentence in own] for own in zip(*trials, strict=True)]
    scores = CiderD(documents).score(candidates, documents)
    return [Score(float(column.mean()), column) for column in scores.T]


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


_SCORERS: dict[str, Callable[[Sequence[Candidates], References], list[Score]]] = {
    "CIDEr": _cider,
    "BLEU-4": _bleu,
    "ROUGE-L": _rouge,
}
