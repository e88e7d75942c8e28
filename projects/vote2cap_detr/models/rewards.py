"""What SCST rewards a caption with."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
from mmdet3d.registry import TASK_UTILS
from pydantic import Field

from ..parts import checked
from ..text.cider import CiderD
from ..text.meteor import Meteor, meteor_score
from ..text.scorers import SCORERS
from ..text.vocabulary import EOS, SPECIAL_WORDS, Sentence

PerObject = Sequence[Sequence[Sentence]]


@TASK_UTILS.register_module()
class CaptionReward:
    """A weighted sum of the caption metrics. A sentence's end counts as a word.

    Args:
        weights: By metric. The default is the paper's: CIDEr alone.
    """

    @checked
    def __init__(
        self,
        weights: Annotated[
            Mapping[Literal["CIDEr", "BLEU-4", "METEOR", "ROUGE-L"], float], Field(min_length=1)
        ] = {"CIDEr": 1},
    ) -> None:
        self.weights = dict(weights)
        self.meteor = Meteor(words=None)

    def setup(self, corpus: PerObject) -> None:
        """Given the descriptions of all training objects, before the first step."""
        self.cider = CiderD(_ended(corpus))

    def __call__(self, captions: PerObject, references: PerObject) -> np.ndarray:
        """[objects, captions per object]."""
        captions, references = _ended(captions), _ended(references)
        total = np.zeros((len(captions), len(captions[0])))
        for name, weight in self.weights.items():
            if weight:
                total += weight * self._score(name, captions, references)
        return total

    def _score(self, metric: str, captions: PerObject, references: PerObject) -> np.ndarray:
        if metric == "CIDEr":
            return self.cider.score(captions, references)
        trials = [[*map(" ".join, trial)] for trial in zip(*captions, strict=True)]
        texts = [[*map(" ".join, sentences)] for sentences in references]
        if metric == "METEOR":
            return meteor_score(np.array([self.meteor.statistics(x, texts) for x in trials])).T
        return np.transpose([score.sentences for score in SCORERS[metric](trials, texts)])


def _ended(objects: PerObject) -> PerObject:
    return [[[*words, SPECIAL_WORDS[EOS]] for words in sentences] for sentences in objects]
