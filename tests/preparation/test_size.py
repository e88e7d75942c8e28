import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.preparation.scenes import (
    closed,
    depth_frame,
    frame_of,
    furnished,
    moved,
    stacked,
    standing_on,
)
from vote2cap_detr.errors import InputError
from vote2cap_detr.preparation.options import METRES_PER_UNIT, ScanOptions

ROOM = furnished(0)
UPS = st.sampled_from(["z", "y", "-y"])


@pytest.mark.parametrize("units", ["mm", "cm", "in", "ft"])
def test_other_units_are_refused_and_guessed(units):
    points = moved(ROOM, scale=1 / METRES_PER_UNIT[units])
    with pytest.raises(InputError, match=rf"probably --units {units}\."):
        frame_of(points)
    assert frame_of(points, units=units).units == units


def test_units_that_cannot_be_right_are_refused():
    with pytest.raises(InputError, match=r"too small.*probably --units m\."):
        frame_of(ROOM, units="mm")


@given(st.integers(0, 11), st.sampled_from([0.05, 0.17, 0.3, 2.3, 3.28, 6, 25]), UPS, st.booleans())
def test_a_room_without_scale_is_refused_and_its_height_settles_it(seed, factor, up, with_ceiling):
    room = closed(furnished(seed)) if with_ceiling else furnished(seed)
    points = moved(room, standing_on(up), factor)
    with pytest.raises(InputError, match=r"--height.*--scale"):
        frame_of(points)
    for option in (dict(height=np.ptp(room[:, 2])), dict(scale=1 / factor)):
        frame = frame_of(points, **option)
        assert frame.up == up
        assert frame.scale * factor == pytest.approx(1, abs=0.03)


def test_the_height_is_measured_upwards_in_a_room_that_is_taller_than_wide():
    strip = ROOM[ROOM[:, 0] < ROOM[:, 0].min() + 1.7]
    frame = frame_of(moved(strip, scale=0.1), height=np.ptp(strip[:, 2]))
    assert frame.scale == pytest.approx(10, rel=0.03)


def test_a_house_in_feet_is_refused_and_a_house_in_metres_is_not():
    house = stacked([closed(furnished(seed)) for seed in range(3)], 3.3)
    assert len(frame_of(house).floors) == 3
    with pytest.raises(InputError, match="too large"):
        frame_of(moved(house, scale=3.28))


@pytest.mark.parametrize("factor", [0.3, 2.3, 3.28])
def test_one_view_without_scale_is_refused_by_its_cameras_height(factor):
    points = depth_frame(10, 25)[0] * factor
    with pytest.raises(InputError, match=r"view of a camera.*--units.*--scale"):
        frame_of(points)
    assert frame_of(points, scale=1 / factor).up == "-y"


def test_only_one_way_to_give_the_scale_is_taken():
    with pytest.raises(InputError, match="only one"):
        ScanOptions(units="m", height=2.5)


@pytest.mark.parametrize("digits", [20, 2], ids=["binary", "text"])
@pytest.mark.parametrize("shift", [(5e5, 5.4e6, 100), (-4e5, 0, 0)])
def test_coordinates_that_float32_has_rounded_are_refused(shift, digits):
    exact = ROOM[:, :3] + shift
    assert frame_of(exact.round(digits)).up == "z"
    with pytest.raises(InputError, match="float32"):
        frame_of(exact.astype(np.float32).astype(float).round(digits), up="z", units="m")


@pytest.mark.parametrize("shift", [(5e5, 5.4e6, 100), (3e6, 0, 0)])
def test_rounded_coordinates_are_refused_after_a_move_to_the_origin(shift):
    rounded = (ROOM[:, :3] + shift).astype(np.float32).astype(float)
    with pytest.raises(InputError, match="float32"):
        frame_of(rounded - rounded.mean(axis=0))


@pytest.mark.parametrize("step", [0.02, 0.05, 1 / 16, 0.1])
def test_a_voxel_grid_is_no_lost_precision(step):
    assert frame_of(np.unique((ROOM[:, :3] / step).round(), axis=0) * step).up == "z"


@pytest.mark.parametrize(("shift", "units"), [(1e5, "m"), (5e6, "mm")])
def test_fine_float32_steps_are_taken(shift, units):
    points = (ROOM[:, :3] / METRES_PER_UNIT[units] + shift).astype(np.float32).astype(float)
    assert frame_of(points, units=units).up == "z"
