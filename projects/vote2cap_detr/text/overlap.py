"""The inner loops of BLEU and ROUGE-L. pycocoevalcap's would take longer than the model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypedDict

BLEU_ORDERS = 4
_RECALL_WEIGHT = 1.2**2


class BleuCounts(TypedDict):
    """One sentence, as pycocoevalcap's `BleuScorer` sums them."""

    testlen: int
    reflen: list[int]
    guess: list[int]  # n-grams of each order
    correct: list[int]  # those of them that a reference has as often


def bleu_counts(candidates: Iterable[str], references: Sequence[str]) -> dict[str, BleuCounts]:
    theirs = [sentence.split() for sentence in references]
    known = [_count_ngrams(words) for words in theirs]
    seen, counts = set().union(*known), {}
    for candidate in candidates:
        words, correct = candidate.split(), [0] * BLEU_ORDERS
        for ngram, count in _count_ngrams(words).items():
            if ngram in seen:
                correct[len(ngram) - 1] += count == 1 or min(count, max(k[ngram] for k in known))
        guess = [max(len(words) - order, 0) for order in range(BLEU_ORDERS)]
        counts[candidate] = BleuCounts(
            testlen=len(words), reflen=[*map(len, theirs)], guess=guess, correct=correct
        )
    return counts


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
