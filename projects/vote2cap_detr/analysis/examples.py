"""Choosing the objects that are worth a look. Each is its place in `Assessment.objects`."""

from collections import Counter

import numpy as np

from ..scoring.boxes import volumes
from .assessment import Assessment
from .losses import CIDER, Losses

_PER_KIND, _PER_SCAN = 6, 2


def worst(assessed: Assessment, losses: Losses | None) -> dict[str, list[int]]:
    """By outcome: the largest misses, the loose boxes that cost most, the worst captions."""
    outcomes = np.array([finding.outcome for finding in assessed.findings])
    badness = {
        "missed": volumes(np.array([each.box for each in assessed.objects])),
        "loose": 1 - assessed.ious,
    }
    if losses:
        badness["missed"][~assessed.described] = np.nan
        badness["loose"] = losses.loose
        badness["found"] = losses.wording / (losses.wording + losses.scored).clip(min=1e-9)
    return {kind: _highest(assessed, (outcomes == kind) * each) for kind, each in badness.items()}


def most_changed(first: Assessment, second: Assessment) -> dict[str, list[int]]:
    """Where the first run gains and loses most: in CIDEr if both have it, or else in IoU."""
    gains = first.ious - second.ious
    if CIDER in first.scores and CIDER in second.scores:
        gains = first.values(CIDER) - second.values(CIDER)
    return {"gained": _highest(first, gains), "lost": _highest(first, -gains)}


def _highest(assessed: Assessment, values: np.ndarray) -> list[int]:
    """Of those above 0. No scan may take all the places."""
    chosen, taken = [], Counter[str]()
    for index in np.argsort(-values, kind="stable")[: np.sum(values > 1e-9)].tolist():
        taken[scan_id := assessed.objects[index].scan_id] += 1
        if taken[scan_id] <= _PER_SCAN:
            chosen.append(index)
    return chosen[:_PER_KIND]
