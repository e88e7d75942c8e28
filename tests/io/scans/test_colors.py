import numpy as np
import pytest

from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans.colors import from_linear, to_byte_range, to_linear

COLORS = np.random.default_rng(0).uniform(0, 1, (30_000, 3))
WHITES = [1, 255, 1023, 4095, 65535]


@pytest.mark.parametrize("white", WHITES)
@pytest.mark.parametrize("stray", [1.6, 4, 300, -40])
@pytest.mark.parametrize("rows", [slice(0, 1), slice(0, None, 25)], ids=["one", "marks"])
def test_stray_values_are_clipped_and_do_not_set_the_range(white, stray, rows):
    colors = COLORS.copy()
    colors[rows] = stray
    np.testing.assert_allclose(to_byte_range(colors * white), colors.clip(0, 1) * 255, atol=1e-3)


@pytest.mark.parametrize(("white", "narrower"), [(1023, 255), (4095, 1023), (65535, 4095)])
def test_a_dark_scan_is_known_by_its_few_bright_points(white, narrower):
    colors = np.random.default_rng(0).exponential(narrower / white / 5, COLORS.shape).clip(0, 1)
    np.testing.assert_allclose(to_byte_range((colors * white).round()), colors * 255, atol=0.13)


@pytest.mark.parametrize(("white", "mark"), [(1, 255), (255, 65535), (1023, 9999)])
@pytest.mark.parametrize("share", [0.14, 0.9])
def test_marks_do_not_set_the_range_however_many_points_have_them(white, mark, share):
    colors = COLORS * white
    colors[: int(share * len(colors))] = mark
    np.testing.assert_allclose(to_byte_range(colors), (colors / white).clip(0, 1) * 255, atol=1e-3)


def test_many_different_stray_values_do_not_set_the_range():
    colors = (COLORS * 255).round()
    colors[::100] += 256
    np.testing.assert_array_equal(to_byte_range(colors), colors.clip(0, 255))


@pytest.mark.parametrize(("factor", "brightest"), [(4, 255), (4, 90), (16, 50), (256, 9), (257, 9)])
def test_widened_bytes_come_back_exactly_however_dark(factor, brightest):
    colors = (COLORS * brightest).round()
    np.testing.assert_array_equal(to_byte_range((colors * factor).astype(np.uint16)), colors)


def test_colours_of_more_than_16_bits_are_refused():
    with pytest.raises(InputError, match="colours run from"):
        to_byte_range(COLORS * 2**24)


def test_linear_light():
    np.testing.assert_allclose(from_linear(np.array([0, 0.2159, 1])), [0, 128, 255], atol=0.02)
    np.testing.assert_allclose(from_linear(to_linear(np.arange(256))), np.arange(256), atol=1e-3)


@pytest.mark.parametrize("white", [1, 255, 65535])
@pytest.mark.parametrize("lit", [1, 500])
def test_a_scan_that_is_mostly_black_keeps_its_few_colours(white, lit):
    colors = np.zeros_like(COLORS)
    colors[1 : 1 + lit] = COLORS[:lit]
    np.testing.assert_allclose(to_byte_range(colors * white), colors * 255, atol=1e-3)


def test_a_slight_overshoot_is_clipped():
    assert to_byte_range(np.array([[0, 1, 1.5]])).tolist() == [[0, 255, 255]]
    assert to_byte_range(np.array([[-3, 100, 270]])).tolist() == [[0, 100, 255]]
    np.testing.assert_allclose(to_byte_range(COLORS * 280), (COLORS * 280).clip(0, 255), atol=1e-3)
