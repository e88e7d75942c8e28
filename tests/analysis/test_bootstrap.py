from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evaluation.samples import random_samples
from vote2cap_detr.analysis import bootstrap
from vote2cap_detr.evaluation.samples import read_sample
from vote2cap_detr.scoring.detection import rank_classes
from vote2cap_detr.text.scorers import Score


@pytest.mark.parametrize("scans", [10, 141])
def test_the_interval_covers_the_true_gain_95_times_in_100(scans):
    """Scans differ in size and difficulty, and in how much they favour the first run."""
    rng, covered, margins = np.random.default_rng(0), [], []
    for _ in range(300):
        scan_ids = np.repeat(np.arange(scans), rng.integers(3, 30, scans))
        difficulty, favour = rng.gamma(4, 0.25, (2, scans))[:, scan_ids]
        first, second = difficulty * rng.gamma(8, 0.1, (2, len(scan_ids)))
        runs = (Score.mean_of(values) for values in (first + 0.2 * favour, second))
        alone, _, gain = bootstrap.estimates(*(bootstrap._by_scan(x, scan_ids) for x in runs))
        covered.append(abs(gain.value - 0.2) < gain.margin)
        margins.append(gain.margin / alone.margin)
    assert 0.915 < np.mean(covered) < 0.98
    assert np.mean(margins) < 0.5  # pairing takes the scans' difficulty out


def test_the_interval_widens_with_a_scores_bias():
    """The share of the scans that a draw holds is about 1 - 1 / e in every draw, and never 1."""
    [estimate] = bootstrap.estimates(bootstrap.Measure(lambda copies: (copies > 0).mean(-1), 141))
    assert estimate == pytest.approx((1, 2 / np.e), abs=0.02)


def test_one_scan_has_no_interval():
    [estimate] = bootstrap.estimates(bootstrap._by_scan(Score.mean_of(np.ones(3)), np.zeros(3)))
    assert estimate.value == 1
    assert np.isnan(estimate.margin)
    assert not estimate.excludes_zero


@given(st.integers(0, 99), st.lists(st.integers(0, 3), min_size=4, max_size=4).filter(any))
def test_map_of_a_draw_is_that_of_so_many_copies_of_the_scans(seed, copies):
    scans = [read_sample(sample.to_dict()) for sample in random_samples(seed)]
    for scan in scans:  # tied candidates would be ranked by their copy
        scan.proposals.class_probs[:] = np.random.default_rng(seed := seed + 1).random((18, 3))

    def mean_precision(scans):
        rankings = rank_classes([x.proposals for x in scans], [x.truth for x in scans], [0.25])
        return partial(bootstrap._mean_precision, [each for [each] in rankings.values()])

    drawn = [scan for scan, count in zip(scans, copies, strict=True) for _ in range(count)]
    expected = mean_precision(drawn)(np.ones((1, len(drawn))))
    assert mean_precision(scans)(np.array([copies])) == pytest.approx(expected)
