import numpy as np
import pytest

from vote2cap_detr.visualization import discs
from vote2cap_detr.visualization.splatting import Camera, render_colors, render_depth
from vote2cap_detr.visualization.surface import build_surface

NO_BOXES = np.empty((0, 6))


def test_a_random_sample_of_a_rectangle_is_drawn_solid_and_no_larger():
    xy = np.random.default_rng(0).random((3000, 2)) * [4, 2]
    fitted = discs.fit_discs(
        np.column_stack([xy, np.zeros(3000), np.tile([9, 99, 199], (3000, 1))])
    )
    camera = Camera.framing(fitted.xyz, -np.pi / 2, np.pi / 2, (440, 440), margin=20)
    seen = np.ones(len(fitted.xyz), bool)
    depth = render_depth(camera, fitted, seen)
    assert depth.shape == (240, 440)
    assert np.isfinite(depth[25:215, 25:415]).mean() > 0.999
    assert np.isfinite(depth).sum() == np.isfinite(depth[19:222, 19:422]).sum()
    image = render_colors(camera, fitted, seen, depth)
    np.testing.assert_allclose(image[np.isfinite(depth)].mean(axis=0), [9, 99, 199], atol=1)


def test_a_stray_point_is_left_out(room):
    assert discs.fit_discs(np.vstack([room, [90, 0, 0, 0, 0, 0]])).xyz.max() < 5.01


def test_a_large_scan_is_thinned_the_same_way_each_time(room):
    first, second = discs.fit_discs(room, 1000), discs.fit_discs(room, 1000)
    assert 500 < len(first.xyz) <= 1000
    np.testing.assert_array_equal(first.xyz, second.xyz)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_the_ceiling_and_the_near_walls_go_and_the_rest_stays(room, offset):
    surface = build_surface(room.astype(float) + ([offset] * 3 + [0] * 3), NO_BOXES)
    x, y, z = (surface.discs.xyz - offset).T
    assert 2.3 < z.max() < 2.55
    seen = surface.seen_from(np.radians(-60))
    assert seen[((x > 4.99) | (y < 0.01)) & (z > 0.15)].mean() < 0.03
    assert seen[((x < 0.01) | (y > 3.99)) & (z > 0.15)].mean() > 0.95
    assert seen[z < 0.01].mean() > 0.97


def test_a_room_without_a_ceiling_keeps_its_height(room):
    assert build_surface(room[room[:, 2] < 2.59], NO_BOXES).discs.xyz[:, 2].max() > 2.58


def test_low_furniture_is_not_cut_with_its_wall(room):
    room = room.copy()
    room[6000:, 1] -= 0.95
    bed = np.array([[2, 0.55, 0.3, 2.02, 1.02, 0.62]])
    assert len(build_surface(room, NO_BOXES).walls_inside(bed)[0]) > 100
    assert len(build_surface(room, bed).walls_inside(bed)[0]) == 0


def test_an_inner_wall_is_lowered_only_where_it_hides_an_object(room):
    y, z = np.random.default_rng(0).random((2, 2000)) * [[4], [2.6]]
    partition = np.column_stack([np.full(2000, 3.3), y, z, np.full((2000, 3), 90)])
    bed = np.array([[2, 1.5, 0.3, 2, 1, 0.6]])
    surface = build_surface(np.vstack([room, partition]), bed)
    x, y, z = surface.discs.xyz.T
    wall = (abs(x - 3.3) < 0.01) & (abs(y - 2) < 1.2)
    bed_behind, bed_in_front = map(surface.seen_from, np.radians([-60, -120]))
    assert bed_behind[wall & (z > 0.5)].mean() < 0.03
    assert bed_behind[wall & (z < 0.3)].all()
    assert bed_in_front[wall].all()
