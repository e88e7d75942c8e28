import numpy as np
import pytest

from vote2cap_detr.visualization.closeup import SIZE, draw_closeup

BOX = np.array([3, 2, 0.25, 0.5, 0.5, 0.5])


def slab(box, color, count):
    xyz = box[:3] + np.random.default_rng(0).uniform(-0.5, 0.5, (count, 3)) * box[3:]
    return np.hstack([xyz, np.tile(color, (count, 1))])


def test_an_object_under_a_table_fills_the_middle():
    floor = slab(np.array([2, 2, 0, 6, 6, 0]), (150, 150, 150), 4000)
    table = slab(np.array([3, 2, 0.7, 2.4, 2.4, 0]), (30, 30, 200), 2000)
    picture = draw_closeup(np.vstack([floor, table, slab(BOX, (220, 30, 30), 1500)]), BOX, [])
    red, _, blue = np.asarray(picture)[135:185, 185:235].mean(axis=(0, 1))
    assert red > 2 * blue


@pytest.mark.parametrize("box", [BOX, np.add(BOX, [50, 0, -9, 0, 0, 0]), BOX * [1, 1, 1, 0, 0, 0]])
@pytest.mark.parametrize("count", [1, 50])
def test_a_box_with_few_points_or_none_is_drawn(box, count):
    picture = draw_closeup(slab(BOX, (9, 9, 9), count), box, [(box + 0.1, (0, 0, 255))])
    assert picture.size == tuple(SIZE)
    assert (np.asarray(picture) == (0, 0, 255)).all(axis=2).any()
