"""A run's figures by class and by size, and how varied its captions are."""

from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from ..scoring.boxes import volumes
from ..scoring.scoresheet import IOU_THRESHOLDS, metric_key
from ..text.vocabulary import Sentence
from .assessment import Assessment

_VOLUMES = (0.05, 0.25, 1)  # cubic metres


class Group(NamedTuple):
    objects: int
    described: int
    figures: dict[str, float]  # NaN where there is nothing to score


class Variety(NamedTuple):
    sentences: int
    distinct: int
    words: int  # distinct ones
    mean_length: float
    commonest: list[tuple[str, int]]


def by_class(assessed: Assessment) -> dict[str, Group]:
    """The commonest first."""
    labels, groups = np.array([each.label for each in assessed.objects]), {}
    for label, _ in Counter(labels.tolist()).most_common():
        groups[label] = _group(assessed, labels == label)
        for k, ranking in zip(IOU_THRESHOLDS, assessed.rankings[label], strict=True):
            groups[label].figures[metric_key("AP", k)] = float(ranking.average_precision())
    return groups


def by_size(assessed: Assessment) -> dict[str, Group]:
    sizes = volumes(np.array([each.box for each in assessed.objects]))
    names = [f"{low} to {high} m³" for low, high in pairwise(_VOLUMES)]
    names = [f"under {_VOLUMES[0]} m³", *names, f"from {_VOLUMES[-1]} m³"]
    bins = np.digitize(sizes, _VOLUMES)
    return {names[index]: _group(assessed, bins == index) for index in np.unique(bins)}


def _group(assessed: Assessment, members: np.ndarray) -> Group:
    ious, described = assessed.ious[members], members[assessed.described]
    figures = {metric_key("found", k): float(np.mean(ious > k)) for k in IOU_THRESHOLDS}
    first_metric = islice(assessed.scores.items(), len(IOU_THRESHOLDS))
    for key, (statistics, formula) in first_metric:
        figures[key] = float(formula(statistics[described].sum(0))) if described.any() else np.nan
    return Group(int(members.sum()), int(described.sum()), figures)


def variety(sentences: list[Sentence]) -> Variety:
    counts = Counter(" ".join(" ".join(tokens).split()) for tokens in sentences)
    words = " ".join(counts.elements()).split()
    mean_length = len(words) / max(len(sentences), 1)
    return Variety(len(sentences), len(counts), len(set(words)), mean_length, counts.most_common(3))
