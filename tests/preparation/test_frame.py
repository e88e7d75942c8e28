import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.preparation.scenes import standing_on
from tests.scan_files import Z_UP_TO_Y_UP, box_room, turned
from vote2cap_detr.io.scans import Scan, scan_from_array
from vote2cap_detr.preparation.finding import find_frame
from vote2cap_detr.preparation.options import METRES_PER_UNIT, UP_AXES, ScanOptions

ROOM = box_room()
Y_UP = turned(ROOM, Z_UP_TO_Y_UP)[:, :3]


@given(
    st.sampled_from(UP_AXES),
    st.sampled_from(list(METRES_PER_UNIT)),
    st.floats(-180, 180),
    st.floats(-15, 15),
    st.sampled_from([0, 1e6]),
)
def test_a_room_is_set_upright_and_its_boxes_are_put_back(up, units, turn, tilt, shift):
    pose = standing_on(up) * Rotation.from_euler("zx", [turn, tilt], degrees=True)
    points = turned(ROOM, pose.as_matrix())
    points[:, :3] = (points[:, :3] + shift) / METRES_PER_UNIT[units]
    scan = scan_from_array(points)

    frame = find_frame(scan, ScanOptions(units=units))
    room = frame.to_model(scan)
    assert frame.up == up
    assert abs(frame.turn) <= np.pi / 4
    assert np.abs(room.positions).max() < 20
    np.testing.assert_allclose(room.normals[:, 2], ROOM[:, 8], atol=0.02)
    np.testing.assert_allclose(np.abs(room.normals).max(axis=1), 1, atol=1e-3)

    low, high = room.positions.min(axis=0), room.positions.max(axis=0)
    placed = frame.to_file(np.r_[(low + high) / 2, high - low][None])
    centre = (pose.apply([2.5, 2, 1.3]) + shift) / METRES_PER_UNIT[units]
    tolerance = 0.05 / METRES_PER_UNIT[units]
    np.testing.assert_allclose(placed.centers[0], centre, atol=tolerance, rtol=0)
    reach = np.linalg.norm(placed.corners[0][:, None] - scan.positions, axis=2).min(axis=1)
    assert reach.max() < 5 * tolerance


def test_sizes_follow_the_files_axes():
    frame = find_frame(Scan(Y_UP), ScanOptions())
    np.testing.assert_allclose(frame.to_file(np.array([[0, 0, 0, 1, 2, 3]])).sizes, [[1, 3, 2]])


def test_the_smallest_turn_is_taken():
    points = Rotation.from_euler("z", 60, degrees=True).apply(ROOM[:, :3])
    assert np.degrees(find_frame(Scan(points), ScanOptions()).turn) == pytest.approx(30, abs=0.3)


def test_align_none_leaves_the_points_alone():
    points = Rotation.from_euler("zx", [20, 5], degrees=True).apply(ROOM[:, :3])
    frame = find_frame(Scan(points), ScanOptions(align="none"))
    np.testing.assert_array_equal(frame.to_model(Scan(points)).positions, points)


@given(st.integers(0, 1000))
def test_any_tilt_is_levelled(seed):
    scan = scan_from_array(turned(ROOM, Rotation.random(rng=seed).as_matrix()))
    room = find_frame(scan, ScanOptions()).to_model(scan)
    np.testing.assert_allclose(room.normals[:, 2], ROOM[:, 8], atol=0.02)
