"""The inner loops of BLEU and ROUGE-L. pycocoevalcap's would take longer than the model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

BLEU_ORDERS = 4
_RECALL_WEIGHT = 1.2**2
_TINY, _SMALL = 1e-15, 1e-9  # pycocoevalcap's guards against zeros


def bleu_counts(candidates: Iterable[str], references: Sequence[str]) -> dict[str, list[int]]:
    """For each candidate, the n-grams of each order that a reference has as often, and its length.

    Then follow all its n-grams of each order, and the length of the closest reference.
    """
    theirs = [sentence.split() for sentence in references]
    known = [_count_ngrams(words) for words in theirs]
    seen, counts = set().union(*known), {}
    for candidate in candidates:
        words, correct = candidate.split(), [0] * BLEU_ORDERS
        for ngram, count in _count_ngrams(words).items():
            if ngram in seen:
                correct[len(ngram) - 1] += count == 1 or min(count, max(k[ngram] for k in known))
        guessed = [max(len(words) - order, 0) for order in range(BLEU_ORDERS)]
        _, closest = min((abs(len(each) - len(words)), len(each)) for each in theirs)
        counts[candidate] = [*correct, len(words), *guessed, closest]
    return counts


def bleu_score(counts: np.ndarray) -> np.ndarray:
    """Of the `bleu_counts` [..., 10] of sentences, or of sums of those."""
    above, below = np.split(counts, 2, axis=-1)
    ratios = (above + _TINY) / (below + _SMALL)
    brevity = np.exp(np.minimum(1 - 1 / ratios[..., -1], 0))
    return ratios[..., :-1].prod(axis=-1) ** (1 / BLEU_ORDERS) * brevity


def _count_ngrams(words: list[str]) -> Counter[tuple[str, ...]]:
    tails = [words[start:] for start in range(BLEU_ORDERS)]
    return Counter(chain(*(zip(*tails[:n], strict=False) for n in range(1, BLEU_ORDERS + 1))))


def rouge_l(candidate: str, references: Sequence[str]) -> float:
    """The F-measure of the best precision and the best recall of a longest common subsequence."""
    words = candidate.split(" ")
    places: dict[str, int] = {}
    for place, word in enumerate(words):
        places[word] = places.get(word, 0) | 1 << place
    everywhere = (1 << len(words)) - 1

    precision = recall = 0.0
    for reference in references:
        # One row of the usual table, as bits: a 0 wherever the common length grows.
        row, theirs = everywhere, reference.split(" ")
        for word in theirs:
            matched = row & places.get(word, 0)
            row = (row + matched | row - matched) & everywhere
        common = len(words) - row.bit_count()
        precision, recall = max(precision, common / len(words)), max(recall, common / len(theirs))
    if not precision:
        return 0.0
    return (1 + _RECALL_WEIGHT) * precision * recall / (recall + _RECALL_WEIGHT * precision)
