import shutil
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tests.filming import FOCAL, LOST_POSE, SIZE, Colors, as_posed_images, pose_at, write_frames
from vote2cap_detr.datasets.converters.scannet_mesh import read_mesh_vertices
from vote2cap_detr.errors import InputError
from vote2cap_detr.multiview import Projector, find_frames
from vote2cap_detr.multiview.grid import COLUMNS, PAPER_CAMERA, ROWS
from vote2cap_detr.multiview.image_network import Normalise
from vote2cap_detr.multiview.visibility import Viewer

SCAN = "train0000_00"


@pytest.fixture(scope="module")
def room(filmed):
    return read_mesh_vertices(next(filmed.glob(f"scans/{SCAN}/*.ply")))


@pytest.fixture
def frames(filmed, tmp_path):
    return shutil.copytree(filmed / "frames" / SCAN, tmp_path / SCAN)


def project(folder, points, network=None, **options):
    projector = Projector(network or Colors(), device="cpu", threads=options.pop("threads", 1))
    return projector.project(find_frames(folder), points[:, :3], points[:, 3:6], **options)


def change_poses(folder, change):
    for path in [*folder.glob("pose/*.txt"), *folder.glob("0*.txt")]:
        np.savetxt(path, change(np.loadtxt(path)))


def test_a_point_is_seen_where_it_lies_on_the_depth_image():
    points = {
        "ahead": (0, 0.01, 2),
        "right and above": (0.54, -0.5, 2.04),
        "behind the wall": (0, 0, 2.06),
        "before the wall": (0, 0, 1.7),
        "out of view": (1.1, 0, 2),
        "behind the camera": (0, 0, -2),
    }
    viewer = Viewer(np.array([*points.values()]), PAPER_CAMERA)
    sight = viewer.see(np.eye(4), np.full((ROWS, COLUMNS), 2.0))
    assert sight.rows.tolist() == [0, 1]
    assert sight.pixels.tolist() == [16 * COLUMNS + 20, 6 * COLUMNS + 30]
    assert sight.in_the_way == 1


def test_without_depth_a_sparse_surface_hides_what_is_behind_it():
    def square(half, z):
        steps = np.arange(-half, half + 0.01, 0.05)
        return [(x, y, z) for x in steps for y in steps]

    plate, wall = np.array(square(0.2, 1)), np.array(square(1, 3))
    viewer = Viewer(np.r_[plate, wall], PAPER_CAMERA, with_depth=False)
    seen = np.isin(np.arange(len(plate) + len(wall)), viewer.see(np.eye(4), None).rows)
    aside = abs(wall[:, :2]).max(axis=1)
    assert seen[: len(plate)].all()
    assert not seen[len(plate) :][aside < 0.6].any()
    assert seen[len(plate) :][aside > 0.8].all()


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 0.001, 0.3048]))
def test_what_is_seen_depends_on_no_frame_or_unit(seed, scale):
    rng = np.random.default_rng(seed)
    points, depth = rng.uniform((-1, -1, 1.9), (1, 1, 2.1), (200, 3)), np.full((ROWS, COLUMNS), 2.0)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.random(random_state=rng).as_matrix(), rng.normal(0, 1e6, 3)
    moved = points / scale @ pose[:3, :3].T + pose[:3, 3]
    before = Viewer(points, PAPER_CAMERA).see(np.eye(4), depth)
    after = Viewer(moved, PAPER_CAMERA, scale).see(pose, depth)
    assert len(before.rows) > 40
    np.testing.assert_array_equal(before[:2], after[:2])


@pytest.mark.parametrize("layout", [lambda folder: folder, as_posed_images])
def test_the_points_of_a_room_get_their_own_colours(room, frames, layout):
    features, coverage = project(layout(frames), room)
    seen = features.any(axis=1)
    assert 0.3 < seen.mean() == pytest.approx(coverage.seen, abs=0.002)  # a few pixels are black
    right = abs(features - room[:, 3:6]).max(axis=1) < 30
    assert right[seen].mean() > 0.8  # the rest share their pixel with another surface
    floor = room[:, 2] < room[:, 2].min() + 0.02
    underfoot = np.linalg.norm(room[:, :2] - room[floor, :2].mean(axis=0), axis=1) < 0.5
    assert not seen[floor & underfoot].any()


@pytest.mark.parametrize("size", [SIZE, (160, 90), (90, 160)])
def test_any_camera_meets_the_right_pixels(size, tmp_path):
    """A wall whose red and green tell the place."""
    columns, rows = np.meshgrid(*((np.arange(side) - (side - 1) / 2) / FOCAL * 2 for side in size))
    image = np.dstack([128 + 60 * columns, 128 - 60 * rows, np.full_like(rows, 128)])
    shot = image, np.full_like(rows, 2), pose_at((0, 0, 0), heading=0)
    x, z = np.random.default_rng(0).uniform(-2, 2, (2, 2000))
    wall = np.c_[x, np.full_like(x, 2), z]
    features, _ = project(write_frames(tmp_path, [shot], size), wall)
    seen = features.any(axis=1)
    errors = (features[seen, :2] - 128) / 60 - wall[seen][:, [0, 2]]
    assert abs(errors).max() < 0.13
    assert abs(errors.mean(axis=0)).max() < 0.02
    assert seen[(abs(x) < 0.9) & (abs(z) < 0.9)].all()


@pytest.mark.parametrize(("pooling", "expected"), [("max", -10), ("mean", -30)])
def test_frames_are_pooled_and_unseen_points_are_zero(pooling, expected, tmp_path):
    network, blank = Colors(), np.ones(SIZE[::-1])
    below_zero = Normalise([100 / 255] * 3, [1 / 255] * 3)
    network.pooling, network.load = pooling, lambda _: below_zero
    shots = [(np.dstack([blank * grey] * 3), blank * 2, np.eye(4)) for grey in (50, 90, 70)]
    features, _ = project(write_frames(tmp_path, shots), np.array([[0, 0, 2], [0, 0, 3]]), network)
    np.testing.assert_allclose(features, [[expected] * 3, [0] * 3], atol=1e-3)


@pytest.mark.parametrize("text", [LOST_POSE, "-1.#INF00 " * 16])
def test_lost_poses_are_skipped_and_counted(room, frames, text):
    (frames / "pose/2.txt").write_text(text)
    features, coverage = project(frames, room)
    assert str(coverage).startswith("5 of 6 frames see")
    assert str(coverage).endswith("1 skipped for a lost pose")
    for path in frames.glob("*/2.*"):
        path.unlink()
    np.testing.assert_array_equal(project(frames, room, threads=3).features, features)
    change_poses(frames, lambda pose: pose * np.nan)
    with pytest.raises(InputError, match="all 5 frames have a lost pose"):
        project(frames, room)


WRONG_POSES = {
    "inverted": np.linalg.inv,
    "in millimetres": lambda pose: np.c_[pose[:, :3], pose[:, 3] * (1000, 1000, 1000, 1)],
    "with OpenGL's axes": lambda pose: pose @ np.diag([1, -1, -1, 1]),
    "in another frame": lambda pose: pose_at((1, -1, 0), heading=30, pitch=90) @ pose,
}


@pytest.mark.parametrize("layout", [lambda folder: folder, as_posed_images])
@pytest.mark.parametrize("fault", WRONG_POSES)
def test_wrong_poses_are_refused_by_name(room, frames, fault, layout):
    change_poses(layout(frames), WRONG_POSES[fault])
    with pytest.raises(InputError, match=f"{SCAN}: these frames hardly see the scan"):
        project(frames, room)


def test_memory_does_not_grow_with_the_frames(room, frames):
    network = Colors()
    network.image_size = 82, 64  # 15,744 bytes

    def peak():
        tracemalloc.start()
        project(frames, room, network)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak()  # fills the caches
    few = peak()
    for path in [*frames.glob("*/[0-5].*")]:
        for copy in range(1, 16):
            shutil.copy(path, path.with_stem(f"{copy}{path.stem}"))
    assert peak() - few < 90 * 5000  # a frame's names and pose take about 3,300 bytes
