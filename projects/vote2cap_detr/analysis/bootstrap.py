"""How far a score would move on other scans of the same kind.

Whole scans are drawn, since the objects of one succeed and fail together.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..scoring.detection import Ranking
from ..scoring.scoresheet import IOU_THRESHOLDS, metric_key
from ..text.scorers import Score
from .assessment import Assessment

_DRAWS = 1000
_CONFIDENCE = 0.95


class Measure(NamedTuple):
    """A score of a run, were there so many copies [..., scans] of each scan."""

    of: Callable[[np.ndarray], np.ndarray]
    scans: int


class Estimate(NamedTuple):
    value: float
    margin: float  # half the width of its 95 % interval; NaN for a single scan

    @property
    def excludes_zero(self) -> bool:
        return abs(self.value) > self.margin


def measures(assessed: Assessment) -> dict[str, Measure]:
    """By the keys of metrics.json."""
    found = {}
    if assessed.scores:
        described = assessed.described
        scan_ids = np.array([each.scan_id for each in assessed.objects])[described]
        matched = {
            metric_key("matched", k): Score.mean_of(assessed.ious[described] > k)
            for k in IOU_THRESHOLDS
        }
        found = {key: _by_scan(x, scan_ids) for key, x in (assessed.scores | matched).items()}
    by_threshold = zip(*assessed.rankings.values(), strict=True)
    for k, rankings in zip(IOU_THRESHOLDS, by_threshold, strict=True):
        scans = len(rankings[0].true_boxes)
        found[metric_key("mAP", k)] = Measure(partial(_mean_precision, rankings), scans)
    return found


def estimates(*runs: Measure) -> list[Estimate]:
    """Of each run, and for two also of the first less the second, on the same draws of scans.

    The interval is Student's, since percentiles would be too narrow on few scans. Its error is
    that of the draws about the score, not about their mean: few objects of a class raise its AP.
    """
    scans = runs[0].scans
    results = [run.of(_copies(scans)) for run in runs]
    if len(runs) == 2:
        results.append(results[0] - results[1])
    if scans == 1:
        return [Estimate(float(result[0]), np.nan) for result in results]
    factor = stdtrit(scans - 1, (1 + _CONFIDENCE) / 2) * np.sqrt(scans / (scans - 1))
    return [
        Estimate(float(each[0]), float(factor * np.sqrt(np.nanmean((each[1:] - each[0]) ** 2))))
        for each in results
    ]


@cache
def _copies(scans: int) -> np.ndarray:
    """[1 + draws, scans]: the split as it is, then the draws."""
    draws = np.random.default_rng(0).multinomial(scans, np.full(scans, 1 / scans), _DRAWS)
    return np.vstack([np.ones(scans), draws])


def _by_scan(score: Score, scan_ids: np.ndarray) -> Measure:
    names, scans = np.unique(scan_ids, return_inverse=True)
    sums = np.zeros((len(names), score.statistics.shape[1]))
    np.add.at(sums, scans, score.statistics)
    return Measure(lambda copies: score.formula(copies @ sums), len(names))


def _mean_precision(rankings: tuple[Ranking, ...], copies: np.ndarray) -> np.ndarray:
    by_class = np.ma.masked_invalid([each.average_precision(copies) for each in rankings])
    return by_class.mean(axis=0).filled(np.nan)
