import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet3d.structures import DepthPoints

from vote2cap_detr.datasets import (
    RandomRipples,
    RandomRoughNormals,
    RandomShading,
    RandomTurnAndScale,
)
from vote2cap_detr.datasets.transforms import numpy_seed
from vote2cap_detr.ops.boxes import box_bounds, from_depth_boxes, to_depth_boxes

seeds = st.integers(0, 2**31)
BOX = torch.tensor([1.0, 2.0, 1.5, 4.0, 5.0, 3.0])


def hollow_room():
    """Points on the faces of `BOX`, whose normals point out of it."""
    rng = np.random.default_rng(0)
    normals = np.eye(3)[rng.integers(3, size=3000)] * rng.choice([-1, 1], (3000, 1))
    unit = np.where(normals, normals / 2, rng.uniform(-0.5, 0.5, (3000, 3)))
    xyz = unit * BOX[3:].numpy() + BOX[:3].numpy()
    return torch.tensor(np.c_[xyz, xyz[:, 2], rng.uniform(0, 255, (3000, 3)), normals]).float()


def augment(transform, seed):
    results = dict(points=DepthPoints(hollow_room(), 10), gt_bboxes_3d=to_depth_boxes(BOX[None]))
    with numpy_seed(seed):
        results = transform(results)
    return results["points"].tensor, from_depth_boxes(results["gt_bboxes_3d"])[0]


@given(seeds, st.booleans())
def test_a_turn_keeps_boxes_tight_and_normals_on_their_faces(seed, mirror):
    points, box = augment(RandomTurnAndScale(mirror), seed)
    torch.testing.assert_close(tuple(points[:, :3].aminmax(dim=0)), box_bounds(box))
    torch.testing.assert_close(points[:, 3], points[:, 2])
    outwards = ((points[:, :3] - box[:3]) / box[3:] * points[:, 7:]).sum(1)
    torch.testing.assert_close(outwards, torch.full_like(outwards, 0.5))


@pytest.mark.parametrize(("mirror", "handedness"), [(False, [1] * 4), (True, [-1] * 4 + [1] * 4)])
def test_every_turn_occurs_and_only_mirroring_swaps_left_and_right(mirror, handedness):
    turned = (augment(RandomTurnAndScale(mirror), seed)[0] for seed in range(60))
    maps = [torch.linalg.lstsq(hollow_room()[:, 7:], each[:, 7:]).solution for each in turned]
    assert sorted(torch.stack(maps).round().unique(dim=0).det().round().tolist()) == handedness


@given(seeds)
def test_shading_changes_only_colours_and_keeps_their_range(seed):
    points = augment(RandomShading(), seed)[0]
    assert (points != hollow_room()).any(0).nonzero()[:, 0].tolist() == [4, 5, 6]
    assert 0 <= points[:, 4:7].min() < points[:, 4:7].max() <= 255


@given(seeds)
def test_ripples_are_small_and_heights_follow_them(seed):
    points = augment(RandomRipples(height=0.02), seed)[0]
    assert 0 < (points - hollow_room())[:, :7].abs().max() < 0.0201
    torch.testing.assert_close(points[:, 3], points[:, 2])


@given(seeds)
def test_rippled_normals_stay_square_to_their_surface(seed):
    points = torch.zeros(200, 10)
    points[:, 0], points[:, 9] = torch.linspace(0, 1, 200), 1
    with numpy_seed(seed):
        RandomRipples(height=0.001)(dict(points=(cloud := DepthPoints(points, 10))))
    along, normals = cloud.tensor[2:, :3] - cloud.tensor[:-2, :3], cloud.tensor[1:-1, 7:]
    assert (along * normals).sum(1).abs().max() < 0.05 * along[:, 2].abs().max() + 1e-5


@given(seeds)
def test_rough_normals_face_into_the_room(seed):
    normals = augment(RandomRoughNormals(prob=1), seed)[0][:, 7:]
    torch.testing.assert_close(normals.norm(dim=1), torch.ones(len(normals)))
    assert (normals * hollow_room()[:, 7:]).sum(1).mean() < -0.95
    assert torch.equal(augment(RandomRoughNormals(prob=0), seed)[0], hollow_room())
