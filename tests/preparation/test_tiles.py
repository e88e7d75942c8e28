import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmengine.structures import InstanceData

from tests.scan_files import box_room, side_by_side
from vote2cap_detr.ops.boxes import to_depth_boxes
from vote2cap_detr.preparation.tiles import cut_into_tiles, merge_objects


def owners(tiles, points):
    xy = points[:, :2]
    return np.array([((xy >= tile.core[0]) & (xy < tile.core[1])).all(axis=1) for tile in tiles])


def test_a_12_m_room_stays_whole():
    assert len(cut_into_tiles(box_room((12, 12, 3), 60000)[:, :3])) == 1


def test_a_flat_is_cut_along_its_walls():
    rooms = side_by_side([box_room((width, 4, 2.6), 40000) for width in (4, 7, 5, 4.5)], gap=0.12)
    tiles = cut_into_tiles(np.concatenate(rooms)[:, :3])
    assert len(tiles) == 4
    for number, tile in enumerate(tiles):
        assert np.count_nonzero(tile.rows // 40000 == number) == 40000


@given(st.floats(13, 40), st.floats(3, 30), st.integers(0, 9))
def test_open_space_is_covered_by_overlapping_tiles_of_room_size(length, width, seed):
    points = np.random.default_rng(seed).uniform(0, [length, width, 0.5], (20000, 3))
    tiles = cut_into_tiles(points)
    owned = owners(tiles, points)
    assert (owned.sum(axis=0) == 1).all()
    for tile, own in zip(tiles, owned, strict=True):
        assert np.ptp(points[tile.rows], axis=0).max() <= 10.5
        low, high = tile.core + np.array([[-1], [1]])
        near = ((points[:, :2] > low) & (points[:, :2] < high)).all(axis=1)
        assert own.any()
        assert np.isin(np.flatnonzero(near), tile.rows).all()


def test_objects_in_an_overlap_are_reported_once():
    tiles = cut_into_tiles(np.random.default_rng(0).uniform(0, [14, 4, 0.5], (5000, 3)))

    def found(*objects):
        xs, scores, captions = zip(*objects, strict=True)
        return InstanceData(
            bboxes_3d=to_depth_boxes(torch.tensor([[x, 2, 0.5, 1, 1, 1] for x in xs])),
            scores_3d=torch.tensor(scores),
            labels_3d=torch.zeros(len(xs), dtype=torch.long),
            captions=list(captions),
        )

    left = found((2, 0.5, "left"), (7.1, 0.6, "on the cut"), (8, 0.99, "a fragment"))
    right = found((6.9, 0.7, "on the cut, better"), (8.2, 0.8, "whole"))
    assert merge_objects(tiles, [left, right]).captions == ["whole", "on the cut, better", "left"]
    assert len(merge_objects(tiles, [left[:0], right[:0]])) == 0


def test_rooms_that_share_one_wall_both_get_it():
    rooms = side_by_side([box_room((7, 4, 2.6), 40000, seed) for seed in range(2)], gap=0)
    tiles = cut_into_tiles(np.concatenate(rooms)[:, :3])
    assert [np.count_nonzero(t.rows // 40000 == n) for n, t in enumerate(tiles)] == [40000] * 2


def test_a_room_on_a_coarse_grid_has_no_gaps():
    assert len(cut_into_tiles(box_room((12, 6, 3), 60000)[:, :3].round(1))) == 1
