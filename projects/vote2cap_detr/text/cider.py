"""CIDEr-D with pycocoevalcap's values, fast enough to be the SCST reward.

An n-gram is known by a 64-bit hash of its characters, so there is no vocabulary, and words that
the corpus lacks need no special case.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from ..ops.cpu.jit import cpu_kernel
from .vocabulary import Sentence

_ORDERS = 4  # n-grams of 1 to 4 words
_LENGTH_SIGMA = 6.0
_ABSENT = np.uint64(0)  # an n-gram that runs past its sentence, or a free slot of a hash table
_IS_SPACE = np.array([chr(code).isspace() for code in range(ord("\N{IDEOGRAPHIC SPACE}") + 1)])


class CiderD:
    """Scores sentences, weighing n-grams by their rarity in `corpus`.

    The corpus holds one document per object: all of its descriptions. As in pycocoevalcap,
    white space separates words, so a blank token counts for nothing.
    """

    def __init__(self, corpus: Sequence[Sequence[Sentence]]) -> None:
        if not corpus:
            raise ValueError("CIDEr needs a corpus of at least one document")
        ngrams, sentence_starts = _hash_sentences(chain.from_iterable(corpus))
        document_starts = sentence_starts[_starts(map(len, corpus))]
        documents = (np.sort(ngrams[start:end], None) for start, end in pairwise(document_starts))
        once_each = np.concatenate([keys[np.diff(keys, prepend=_ABSENT) > 0] for keys in documents])
        known, frequencies = np.unique(once_each, return_counts=True)

        # An n-gram that all documents have weighs nothing. With no other, every caption scores 0.
        self.has_weights = bool((frequencies < len(corpus)).any())
        self._table, slots = _build_table(known)
        # A lookup of an unseen n-gram ends at a free slot, which weighs as one document.
        self._weights = np.full(len(self._table), np.log(len(corpus)))
        self._weights[slots] = np.log(len(corpus) / frequencies)

    def score(
        self, candidates: Sequence[Sequence[Sentence]], references: Sequence[Sequence[Sentence]]
    ) -> np.ndarray:
        """[objects, candidates per object]: each object's candidates against its references."""
        per_object = len(candidates[0]) if candidates else 0
        if any(len(sentences) != per_object for sentences in candidates):
            raise ValueError("every object needs the same number of candidates")
        if not all(references):
            raise ValueError("every object needs a reference")
        groups = [[*own, *theirs] for own, theirs in zip(candidates, references, strict=True)]
        ngrams, sentence_starts = _hash_sentences(chain.from_iterable(groups))
        group_starts = _starts(map(len, groups))
        return _score_groups(
            ngrams, sentence_starts, group_starts, per_object, self._table, self._weights
        )


def _starts(lengths: Iterable[int]) -> np.ndarray:
    """Where each of some consecutive runs starts, and where the last one ends."""
    return np.fromiter(chain([0], lengths), np.int64).cumsum()


def _hash_sentences(sentences: Iterable[Sentence]) -> tuple[np.ndarray, np.ndarray]:
    """The keys [words, orders] of the n-grams that start at each word, and sentences' starts."""
    texts = list(map(" ".join, sentences))
    characters = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    words, starts = _hash_words(characters, _starts(map(len, texts)))
    return _hash_ngrams(words, starts), starts


@cpu_kernel
def _hash_words(characters: np.ndarray, text_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    words = np.empty(len(characters), np.uint64)
    starts = np.zeros_like(text_starts)
    count = 0
    for text in range(len(text_starts) - 1):
        word = _ABSENT
        for code in characters[text_starts[text] : text_starts[text + 1]]:
            if code < len(_IS_SPACE) and _IS_SPACE[code]:
                word = _ABSENT
            else:
                count += word == _ABSENT
                word = words[count - 1] = _extend(word, np.uint64(code))
        starts[text + 1] = count
    return words[:count], starts


@cpu_kernel
def _hash_ngrams(words: np.ndarray, starts: np.ndarray) -> np.ndarray:
    ngrams = np.full((len(words), _ORDERS), _ABSENT)
    for sentence in range(len(starts) - 1):
        end = starts[sentence + 1]
        for first in range(starts[sentence], end):
            key = _ABSENT
            for order in range(min(_ORDERS, end - first)):
                key = ngrams[first, order] = _extend(key, words[first + order])
    return ngrams


@cpu_kernel
def _extend(key: np.uint64, item: np.uint64) -> np.uint64:
    """The hash of a sequence with one more item."""
    mixed = (key + item + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(32))


@cpu_kernel
def _find(table: np.ndarray, key: np.uint64) -> int:
    """The slot that holds `key`, or the free one where it belongs."""
    mask = len(table) - 1
    slot = int(np.int64(key)) & mask
    while table[slot] != key and table[slot] != _ABSENT:
        slot = (slot + 1) & mask
    return slot


@cpu_kernel
def _build_table(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash table of `keys`, at most half full, and the slot of each."""
    size = 1
    while size <= 2 * len(keys):
        size *= 2
    table = np.full(size, _ABSENT)
    slots = np.empty(len(keys), np.int64)
    for index, key in enumerate(keys):
        slots[index] = _find(table, key)
        table[slots[index]] = key
    return table, slots


@cpu_kernel
def _score_groups(
    ngrams: np.ndarray,
    sentence_starts: np.ndarray,
    group_starts: np.ndarray,
    candidates: int,
    table: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """A group is one object's sentences: `candidates` of them, then its references."""
    scores = np.zeros((len(group_starts) - 1, candidates))
    for group in range(len(scores)):
        starts = sentence_starts[group_starts[group] : group_starts[group + 1] + 1]
        # pycocoevalcap takes the number of bigrams for the length.
        lengths = np.maximum(starts[1:] - starts[:-1] - 1, 0)
        similarity = np.zeros((candidates, len(lengths) - candidates))
        for order in range(_ORDERS):
            keys = ngrams[starts[0] : starts[-1], order].copy()
            _add_similarity(similarity, keys, starts - starts[0], table, weights)
        for candidate, reference in np.ndindex(similarity.shape):
            gap = (lengths[candidate] - lengths[candidates + reference]) / _LENGTH_SIGMA
            scores[group, candidate] += similarity[candidate, reference] * np.exp(-gap * gap / 2)
        scores[group] *= 10 / (_ORDERS * similarity.shape[1])
    return scores


@cpu_kernel
def _add_similarity(
    similarity: np.ndarray,
    keys: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Add the clipped cosines [candidates, references] of tf-idf vectors of one n-gram order."""
    local_table, slots = _build_table(keys)
    counts = np.zeros((len(starts) - 1, len(local_table)), np.int32)
    squared_weights = np.zeros(len(keys))
    for word, key in enumerate(keys):
        if key != _ABSENT:
            squared_weights[word] = weights[_find(table, key)] ** 2

    # Sums run over occurrences: one met for the k-th time adds k² − (k − 1)² to a squared count.
    occurrence = np.empty(len(keys), np.int32)
    norms = np.zeros(len(counts))
    for sentence in range(len(counts)):
        for word in range(starts[sentence], starts[sentence + 1]):
            counts[sentence, slots[word]] += 1
            occurrence[word] = counts[sentence, slots[word]]
            norms[sentence] += (2 * occurrence[word] - 1) * squared_weights[word]

    for candidate, column in np.ndindex(similarity.shape):
        reference = len(similarity) + column
        product = 0.0
        for word in range(starts[candidate], starts[candidate + 1]):
            count = counts[reference, slots[word]]
            product += (occurrence[word] <= count) * count * squared_weights[word]
        if product > 0:
            similarity[candidate, column] += product / np.sqrt(norms[candidate] * norms[reference])
