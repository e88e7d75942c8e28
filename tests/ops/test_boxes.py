import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet3d.models.layers import aligned_3d_nms
from mmdet3d.structures import DepthInstance3DBoxes
from mmdet3d.structures.ops import axis_aligned_bbox_overlaps_3d

from vote2cap_detr.ops.box_filters import holds_points, holds_points_reference, nms
from vote2cap_detr.ops.boxes import box_bounds, box_iou, from_depth_boxes, to_depth_boxes

seeds = st.integers(0, 1000)


def random_boxes(seed, count=40):
    torch.manual_seed(seed)
    return torch.cat([torch.rand(count, 3) * 2, torch.rand(count, 3) + 0.2], dim=1)


def corners(boxes):
    return torch.cat(box_bounds(boxes), dim=1)


def test_iou_by_hand():
    cube, shifted = torch.tensor([[0.0, 0, 0, 1, 1, 1], [0.5, 0.5, 0, 1, 1, 1]])
    assert box_iou(cube, shifted).item() == pytest.approx(1 / 7)
    assert box_iou(cube, shifted, generalized=True).item() == pytest.approx(1 / 7 - 0.5 / 2.25)
    assert box_iou(cube * 0, cube * 0, generalized=True) == 0


@given(seeds, st.sampled_from(["iou", "giou"]))
def test_iou_matches_mmdet3d(seed, mode):
    boxes = random_boxes(seed)
    expected = axis_aligned_bbox_overlaps_3d(corners(boxes), corners(boxes), mode)
    torch.testing.assert_close(box_iou(boxes[:, None], boxes, mode == "giou"), expected)


@given(seeds, st.sampled_from([0.05, 0.25]))
def test_nms_matches_mmdet3d(seed, threshold):
    boxes, scores, labels = random_boxes(seed), torch.rand(40), torch.randint(2, (40,))
    expected = aligned_3d_nms(corners(boxes), scores, labels, threshold)
    assert torch.equal(nms(boxes, scores, labels, threshold), expected)


@given(seeds, st.integers(1, 2500), st.integers(1, 60))
def test_point_counts_match_the_reference(seed, points, count):
    boxes, xyz = random_boxes(seed).view(2, -1, 6), torch.rand(2, points, 3) * 2
    assert torch.equal(holds_points(boxes, xyz, count), holds_points_reference(boxes, xyz, count))


def test_mmdet3d_boxes_store_the_bottom_centre():
    box = torch.tensor([[1.0, 2, 3, 4, 5, 2]])
    assert to_depth_boxes(box).tensor[0, 2] == 2
    assert torch.equal(from_depth_boxes(to_depth_boxes(box)), box)


@given(seeds)
def test_a_turned_box_becomes_the_box_around_its_corners(seed):
    turned = DepthInstance3DBoxes(torch.cat([random_boxes(seed), 7 * torch.rand(40, 1)], dim=1))
    low, high = turned.corners.aminmax(dim=1)
    torch.testing.assert_close(corners(from_depth_boxes(turned)), torch.cat([low, high], dim=1))
