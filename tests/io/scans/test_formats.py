import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scan_files import WRITERS, write_las, write_ply, write_splats
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import read_scan, scan_from_array

WITHOUT_NORMALS = ("splats.ply", ".obj", ".glb", ".las", ".LAZ", ".xyz", "mmdet3d.bin")
WITHOUT_NORMALS += (".pts", ".splat", ".e57", ".drc")


def random_points(seed=0, count=600):
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(count, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return np.c_[rng.uniform(-3, 3, (count, 3)), rng.integers(256, size=(count, 3)), normals]


POINTS = random_points()


def assert_holds(scan, points):
    np.testing.assert_allclose(scan.positions, points[:, :3], atol=1e-4, rtol=0)
    np.testing.assert_allclose(scan.colors, points[:, 3:6], atol=0.01)
    assert scan.positions.dtype == np.float64
    if points.shape[1] == 6:
        assert scan.normals is None
    else:
        np.testing.assert_allclose(scan.normals, points[:, 6:], atol=1e-4)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_points_in_order(tmp_path, name):
    WRITERS[name](tmp_path / name, POINTS)
    scan = read_scan(tmp_path / name, min_points=40000)
    assert_holds(scan, POINTS[:, :6] if name.endswith(WITHOUT_NORMALS) else POINTS)
    assert scan.up == {"glb": "y", "las": "z", "LAZ": "z", "e57": "z"}.get(name[-3:])


def test_a_ply_may_be_saved_on_windows_with_any_comment(tmp_path):
    path = tmp_path / "text.ply"
    WRITERS[path.name](path, POINTS)
    text = path.read_text().replace("element", "comment Küche\nelement").replace("\n", " \r\n")
    path.write_bytes(text.encode("utf-8-sig"))
    assert_holds(read_scan(path), POINTS)


def test_georeferenced_coordinates_keep_their_precision(tmp_path):
    far = POINTS[:, :6] + [5e6, 1e6, 300, 0, 0, 0]
    write_las(tmp_path / "far.laz", far)
    write_ply(tmp_path / "far.ply", far, "f8")
    assert_holds(read_scan(tmp_path / "far.laz"), far)
    assert_holds(read_scan(tmp_path / "far.ply"), far)


@given(st.integers(0, 99), st.sampled_from([1 / 255, 1, 257]), st.booleans())
def test_colour_range_and_column_order_do_not_matter(seed, scale, normals_first):
    points = random_points(seed)
    rest = [points[:, 3:6] * scale, points[:, 6:]]
    array = np.hstack([points[:, :3], *(rest[::-1] if normals_first else rest)])
    assert_holds(scan_from_array(array), points)


def test_an_extra_column_is_passed_over_unless_it_could_be_a_colour():
    xyz, rgb, ramp = POINTS[:, :3], POINTS[:, 3:6], np.linspace(0, 1, len(POINTS))
    assert_holds(scan_from_array(np.c_[xyz, ramp, rgb]), POINTS[:, :6])
    assert_holds(scan_from_array(np.c_[xyz, rgb, ramp * 0 + 255]), POINTS[:, :6])
    with pytest.raises(InputError, match="columns 4 to 6 or 5 to 7"):
        scan_from_array(np.c_[xyz, ramp * 255, rgb])


def test_signed_colours_are_refused():
    with pytest.raises(InputError, match="colours run from -1"):
        scan_from_array(np.c_[POINTS[:, :3], POINTS[:, 3:6] / 127.5 - 1])


@pytest.mark.parametrize("width", [3, 4, 6, 9])
@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_the_width_of_a_bin_file_is_found(tmp_path, width, scale):
    points = POINTS * [1, 1, 1, scale, scale, scale, 1, 1, 1]
    points[:, :width].astype(np.float32).tofile(tmp_path / "scan.bin")
    np.testing.assert_allclose(read_scan(tmp_path / "scan.bin").positions, POINTS[:, :3], atol=1e-5)


def test_faint_splats_are_dropped(tmp_path):
    path = tmp_path / "splats.ply"
    write_splats(path, POINTS)
    path.write_bytes(path.read_bytes()[:-12] + np.float32([-6, -4, -4]).tobytes())
    assert_holds(read_scan(path), POINTS[:-1, :6])


def test_faint_rows_of_a_splat_file_are_dropped(tmp_path):
    path = tmp_path / "points.splat"
    WRITERS[path.name](path, POINTS)
    path.write_bytes(path.read_bytes()[:-5] + bytes([20, 255, 0, 0, 0]))
    assert_holds(read_scan(path), POINTS[:-1, :6])


@pytest.mark.parametrize("shape", [(20, 30), (1, 600), (3, 10, 20), (1, 3, 10, 20)])
@pytest.mark.parametrize("channels_first", [False, True])
def test_point_maps_give_their_valid_pixels(tmp_path, shape, channels_first):
    pixels = POINTS[:, :6].copy()
    pixels[:200, :3], pixels[200:210, 2] = 0, np.nan
    maps = pixels.reshape(*shape, 6)
    np.save(tmp_path / "map.npy", np.moveaxis(maps, -1, -3) if channels_first else maps)
    assert_holds(read_scan(tmp_path / "map.npy"), POINTS[210:, :6])


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.ones((48, 64, 3), np.uint8), "a point map has"), (np.ones((8, 4000, 6)), "batch of 8")],
)
def test_pictures_and_batches_are_no_point_maps(array, cause):
    with pytest.raises(InputError, match=cause):
        scan_from_array(array)


def test_real_files(shared):
    laser = read_scan(shared / "data/scans/room_scan1.pcd")
    assert (len(laser), laser.colors) == (112586, None)
    mesh = read_scan(shared / "data/raw/scans/scene0000_00/scene0000_00_vh_clean_2.ply", 40000)
    assert len(mesh) == 81369
    assert np.median(mesh.normals[mesh.positions[:, 2] < 0.1, 2]) > 0.9
