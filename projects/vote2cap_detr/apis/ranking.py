"""Finding objects by a sentence: those whose captioner would most likely say it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mmengine.structures import InstanceData
from torch import Tensor

from ..errors import InputError
from ..models import DCCHead
from ..models.readouts import Readouts
from ..text.tokenize import tokenize

MAX_SENTENCES = 1000

_COMPOUND = re.compile(r"\b(\w+(?:[-/]\w+)+)")


@dataclass(frozen=True)
class Search:
    sentence: str
    words: tuple[str, ...]
    ignored: tuple[str, ...]  # words that the captioner lacks, or past its longest caption

    @classmethod
    def of(cls, sentence: str, head: DCCHead) -> "Search":
        known = head.vocabulary.ids
        # A vocabulary may hold words such as "l-shaped", which `tokenize` would split.
        parts = _COMPOUND.split(sentence.lower())
        words = [word for part in parts for word in ([part] if part in known else tokenize(part))]
        kept, beyond = words[: head.max_steps], words[head.max_steps :]
        if not any(word in known and any(map(str.isalnum, word)) for word in kept):
            raise InputError(f"cannot find {sentence!r:.80}: the model knows none of its words.")
        return cls(sentence, tuple(kept), (*(word for word in kept if word not in known), *beyond))


def read_searches(find: str | Sequence[str], head: DCCHead | None) -> list[Search]:
    sentences = [find] if isinstance(find, str) else find
    Readouts(sentences=sentences).check(head)
    if len(sentences) > MAX_SENTENCES:
        raise InputError(
            f"{len(sentences):,} sentences to find, but at most {MAX_SENTENCES:,} fit."
        )
    return [Search.of(sentence, head) for sentence in sentences] if head else []


def match_probabilities(objects: InstanceData) -> Tensor:
    """[objects, sentences]: by Bayes' rule, that a sentence means this object and no other."""
    prior = objects.scores_3d.log().clamp(min=-1e4)  # finite, should all scores be 0
    return (objects.sentence_fits + prior[:, None]).double().softmax(0)  # float32 would make ties
