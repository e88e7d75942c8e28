import numpy as np
import pytest

from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans.colors import to_byte_range

COLORS = np.random.default_rng(0).uniform(0, 1, (30_000, 3))


@pytest.mark.parametrize(("white", "outlier"), [(1, 200), (255, 301), (255, 1e6), (65535, 7e4)])
def test_one_outlier_does_not_set_the_range(white, outlier):
    colors = COLORS * white
    colors[1234, 1] = outlier
    with pytest.raises(InputError, match=rf"in 0\.\.{white}, but that of point 1,235 of 30,000"):
        to_byte_range(colors)


@pytest.mark.parametrize("white", [1, 255, 65535])
@pytest.mark.parametrize("lit", [1, 500])
def test_a_scan_that_is_mostly_black_keeps_its_few_colours(white, lit):
    colors = np.zeros_like(COLORS)
    colors[1 : 1 + lit] = COLORS[:lit]
    np.testing.assert_allclose(to_byte_range(colors * white), colors * 255, atol=1e-3)


def test_a_slight_overshoot_is_clipped():
    assert to_byte_range(np.array([[0, 1, 1.5]])).tolist() == [[0, 255, 255]]
    assert to_byte_range(np.array([[-3, 100, 270]])).tolist() == [[0, 100, 255]]
