"""Real scans, and the inputs that are known to have gone wrong."""

import runpy
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest

from tests.preparation.scenes import frame_of, moved, standing_on
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import read_scan
from vote2cap_detr.preparation.options import ScanOptions
from vote2cap_detr.preparation.prepared_scan import prepare


@pytest.fixture(scope="module")
def varied(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("varied")
    with patch("sys.argv", ["vary_scans.py", str(folder)]):
        runpy.run_path(str(shared / "cases/vary_scans.py"), run_name="__main__")
    return folder


@pytest.fixture(scope="module")
def room(shared):
    folder = shared / "data/sample/scannet_data"
    return cache(lambda n: np.load(folder / f"scene000{n}_00_aligned_vert.npy")[:, :6])


def prepared(path, **options):
    return prepare(read_scan(path, 4000), ScanOptions(**options), 4000, needs_color=False)


@pytest.mark.parametrize("number", range(8))
def test_real_rooms_are_upright_open_and_closed(room, varied, number):
    for points in (room(number), np.load(varied / f"ceiling_{number}.npy")):
        for up in ("z", "y", "-y"):
            assert frame_of(moved(points, standing_on(up))).up == up


@pytest.mark.parametrize("number", range(8))
def test_real_rooms_in_feet_are_refused(varied, number):
    with pytest.raises(InputError, match="probably --units ft"):
        prepared(varied / f"feet_{number}.npy")


def test_real_storeys_are_parted(varied):
    lower, upper = prepared(varied / "two_storeys.npy").storeys
    assert [len(lower.points), len(upper.points)] == pytest.approx([50000, 50000], rel=0.01)


def test_lost_precision_is_refused(varied):
    with pytest.raises(InputError, match=r"steps of 0\.5 m"):
        prepared(varied / "utm_float32.npy")


@pytest.mark.parametrize("name", ["ten_bit_colours", "one_bright_point"])
def test_real_colours_are_kept(varied, room, name):
    np.testing.assert_allclose(
        read_scan(varied / f"{name}.npy").colors[1:], room(2)[1:, 3:], atol=1
    )


@pytest.mark.parametrize("name", ["room_scan1.pcd", "office_chairs.ply"])
def test_other_scanners_rooms_are_upright(shared, name):
    assert prepared(shared / "data/scans" / name).frame.up == "z"


@pytest.mark.parametrize(
    ("name", "up", "count"),
    [
        ("control.ply", "z", 12000),
        ("linear_colours.glb", "y", 12000),
        ("cloud_with_cameras.glb", "y", 12000),
        ("separate/scene.gltf", "y", 12000),
        ("survey.pts", "z", 6000),
        ("survey_pts_renamed.txt", "z", 6000),
        ("cloud.asc", "z", 6000),
        ("room.splat", "z", 8000),
        ("split_arrays", "z", 12000),
    ],
)
def test_one_room_in_each_format(shared, name, up, count):
    scan = prepared(shared / "cases/scans" / name)
    assert (scan.frame.up, scan.counts.read) == (up, count)
    assert scan.size == pytest.approx([4, 5, 2.6], abs=0.06)
    assert scan.storeys[0].points[:, 3:].mean() == pytest.approx(149, abs=1)


def test_the_other_cases(shared):
    folder = shared / "cases/scans"
    assert prepared(folder / "depth_frame.ply").frame.up == "-y"
    assert prepared(folder / "bare_passage.ply").frame.up == "z"
    assert prepared(folder / "point_map.npy").counts.read == 10800
    assert prepared(folder / "textured/mesh.ply").storeys[0].points[:, 3:].std() > 20
    with pytest.raises(InputError, match="line 4322"):
        prepared(folder / "one_bad_byte.txt")


@pytest.mark.parametrize("factor", [0.17, 0.3, 2.3])
def test_a_room_without_scale_needs_its_height(shared, factor):
    path = shared / f"cases/scans/scale_{factor}.ply"
    with pytest.raises(InputError, match="--height"):
        prepared(path)
    assert prepared(path, height=2.6).size == pytest.approx([4, 5, 2.6], rel=0.025)
