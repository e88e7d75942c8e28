import runpy

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.preparation.scenes import (
    bare,
    closed,
    depth_frame,
    frame_of,
    furnished,
    moved,
    stacked,
    standing_on,
    under_a_roof,
)
from tests.small_runs import ROOT
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import Scan
from vote2cap_detr.preparation.camera import find_camera
from vote2cap_detr.preparation.stance import Stance
from vote2cap_detr.preparation.surfaces import Surfaces

USUAL = ("z", "y", "-y")
SEEDS = st.integers(0, 11)


@given(SEEDS, st.sampled_from(USUAL), st.floats(-180, 180), st.floats(-10, 10), st.booleans())
def test_a_closed_room_is_not_turned_over(seed, up, turn, tilt, with_colour):
    pose = standing_on(up) * Rotation.from_euler("zx", [turn, tilt], degrees=True)
    frame = frame_of(moved(closed(furnished(seed)), pose)[:, : 6 if with_colour else 3])
    assert frame.up == up
    assert (frame.rotation @ pose.as_matrix())[2, 2] > np.cos(np.radians(1))


@pytest.mark.parametrize("up", USUAL)
@pytest.mark.parametrize(("slope", "gabled"), [(8, False), (14, False), (30, True), (40, True)])
def test_a_room_is_levelled_by_its_floor_and_not_its_roof(slope, gabled, up):
    pose = standing_on(up) * Rotation.from_euler("zx", [25, 5], degrees=True)
    attic = under_a_roof(furnished(USUAL.index(up)), slope, gabled)
    frame = frame_of(moved(attic, pose), units="m")
    assert (frame.rotation @ pose.as_matrix())[2, 2] > np.cos(np.radians(1))


def test_a_black_ceiling_is_no_floor():
    assert frame_of(moved(closed(furnished(0), shade=10), standing_on("-y"))).up == "-y"


@pytest.mark.parametrize("size", [(1.1, 2, 2.32), (1.5, 12, 2.6), (9, 1.2, 2.4), (4, 5, 2.6)])
def test_a_bare_room_stands_by_convention(size):
    assert frame_of(bare(size)).up == "z"


def test_a_wide_bare_room_may_have_y_up():
    assert frame_of(bare((5, 2.6, 6))).up == "y"


def test_a_close_call_is_refused_unless_the_format_settles_it():
    room = furnished(0)
    lower = room[room[:, 2] < 1.3]
    mirrored = np.vstack([lower, lower * [1, 1, -1, 1, 1, 1] + [0, 0, 2.6, 0, 0, 0]])
    either_way = moved(mirrored, standing_on("y"))
    with pytest.raises(InputError, match=r"not clear.*--up=y or --up=-y"):
        frame_of(either_way)
    assert frame_of(either_way, convention="y").up == "y"
    assert frame_of(either_way, up="-y").up == "-y"


def test_a_corner_of_a_room_says_too_little_to_turn_it_over():
    room = furnished(6)
    corner = room[(room[:, :2] < room[:, :2].min(axis=0) + 1.6).all(axis=1)]
    with pytest.raises(InputError, match="not clear"):
        frame_of(corner, units="m")


def test_the_room_overrules_the_format_and_align_none():
    assert frame_of(furnished(0), convention="y").up == "z"
    frame = frame_of(moved(furnished(0), standing_on("y")), align="none")
    assert frame.up == "y"
    np.testing.assert_array_equal(frame.rotation, frame.rotation.round())


def test_a_cloud_without_a_floor_names_the_flag():
    cloud = np.random.default_rng(0).normal(0, 0.5, (3000, 3))
    with pytest.raises(InputError, match=r"no floor.*--up"):
        frame_of(cloud)
    assert frame_of(cloud, up="y").levelling.magnitude() == 0


@pytest.mark.parametrize("outwards", [1, -1])
def test_normals_show_that_table_tops_face_up(outwards):
    room = closed(furnished(0))[:, :3]
    fitted = Surfaces.of(Scan(room), np.zeros(3), 1)
    towards_eye = np.sign(np.vecdot(fitted.normals, [0, 0, 1.5] - fitted.positions))
    given_normals = outwards * towards_eye[:, None] * fitted.normals

    def lead(normals):
        surfaces = Surfaces.of(Scan(fitted.positions, normals=normals), np.zeros(3), 1)
        return Stance(surfaces, np.eye(3)).score - Stance(surfaces, np.diag([1, -1, -1])).score

    assert lead(given_normals) > lead(None) + 1


@given(st.floats(-35, 35), st.floats(0, 50), st.sampled_from([[1, 1, 1], [1, -1, -1]]))
def test_one_view_is_levelled_as_its_camera_was_held(yaw, pitch, convention):
    points, up = depth_frame(yaw, pitch)
    assert frame_of(points * convention).rotation[2] @ (up * convention) > np.cos(np.radians(3))


@given(SEEDS, st.sampled_from([(0, 0, 3), (0, 0, -6), (6, 0, -1), (0, 6, -1)]))
def test_a_room_beside_the_origin_is_no_view(seed, shift):
    assert find_camera(furnished(seed)[:, :3] + shift, np.zeros(3)) is None


@given(
    st.lists(SEEDS, min_size=1, max_size=3),
    st.sampled_from(USUAL),
    st.floats(3.1, 3.6),
    st.booleans(),
)
@example([11, 0], "z", 3.34375, True)
def test_each_point_gets_its_storey(seeds, up, storey_height, with_ceilings):
    rooms = [furnished(seed)[furnished(seed)[:, 2] < 2.8] for seed in seeds]
    rooms = [*map(closed, rooms)] if with_ceilings else rooms
    pose = standing_on(up) * Rotation.from_euler("zx", [20, 4], degrees=True)
    house = moved(stacked(rooms, storey_height), pose, shift=500)
    expected = np.repeat(np.arange(len(rooms)), [*map(len, rooms)])
    np.testing.assert_array_equal(frame_of(house).storeys(house[:, :3]), expected)


@pytest.mark.parametrize("slab", [0.15, 0.25, 0.4])
@pytest.mark.parametrize("seed", range(3))
def test_a_ceiling_stays_with_the_storey_below(seed, slab):
    lower, upper = (closed(room[room[:, 2] < 2.5], 2.5) for room in map(furnished, (seed, 3)))
    house = stacked([lower, upper], 2.5 + slab)
    expected = np.arange(len(house)) >= len(lower)
    np.testing.assert_array_equal(frame_of(house).storeys(house[:, :3]), expected)


def test_storeys_are_found_in_a_frame_that_is_given():
    house = stacked([furnished(0), furnished(1)], 3.2)
    assert len(frame_of(house, up="z", align="none", units="m").floors) == 2


def test_the_measuring_tool_counts_every_trial(rooms, capsys):
    runpy.run_path(str(ROOT / "tools/measure_upright.py"))["main"](rooms, "val")
    assert "aligned, all: 18 trials, 100.00% upright" in capsys.readouterr().out
