"""Augmentation keeps points, boxes, votes and descriptions together."""

from itertools import islice

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet3d.registry import DATASETS
from mmengine.registry import init_default_scope

from vote2cap_detr.datasets import DrawSampler, stack_scans
from vote2cap_detr.datasets.sampler import Draw
from vote2cap_detr.engine.runners import stage_config
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.ops.boxes import box_bounds, from_depth_boxes

POINTS = 1500
draws = st.builds(Draw, st.integers(0, 5), st.integers(0, 2**31))


def build(rooms, loader, min_points=800):
    init_default_scope("mmdet3d")
    config = stage_config(read_config("vote2cap_scanrefer"), "pretrain")[loader].dataset
    for step in config.pipeline:
        sizes = {"num_points": POINTS, "min_points": min_points}
        step.update({name: size for name, size in sizes.items() if name in step})
    return DATASETS.build({**config, "data_root": rooms, "source": "scanrefer"})


@pytest.fixture(scope="module")
def augmented(rooms):
    return build(rooms, "train_dataloader")


@given(draws)
def test_each_object_keeps_its_points_votes_and_words(augmented, draw):
    scan, records = augmented[draw], augmented.get_data_info(draw)["objects"]
    sample, xyz = scan["data_samples"], scan["inputs"]["points"][:, :3]
    truth = sample.gt_instances_3d
    assert len(xyz) == POINTS
    assert len(truth) > 0
    for index, box in enumerate(from_depth_boxes(truth.bboxes_3d)):
        position = [record["object_id"] for record in records].index(truth.object_ids[index])
        assert truth.descriptions[index] == records[position]["descriptions"]
        assert truth.labels_3d[index] == records[position]["label"]
        own = xyz[sample.gt_pts_seg.pts_instance_mask == index + 1]
        low, high = box_bounds(box)
        assert ((own > low - 1e-4) & (own < high + 1e-4)).all()
        middle = (own.amin(0) + own.amax(0)) / 2
        torch.testing.assert_close(sample.instance_centres[index + 1], middle)


def test_a_crop_drops_boxes_unless_it_would_leave_too_few_points(augmented, rooms):
    def box_counts(dataset):
        return {len(dataset[Draw(0, seed)]["data_samples"].gt_instances_3d) for seed in range(20)}

    whole = len(augmented.get_data_info(0)["objects"])
    assert min(box_counts(augmented)) < whole
    assert box_counts(build(rooms, "train_dataloader", min_points=10**6)) == {whole}


def test_a_second_crop_keeps_each_box_with_its_points(rooms):
    dataset = build(rooms, "train_dataloader", min_points=300)
    steps = dataset.pipeline.transforms
    steps.insert(2, steps[2])
    for seed in range(10):
        scan = dataset[Draw(0, seed)]
        sample, xyz = scan["data_samples"], scan["inputs"]["points"][:, :3]
        for index, box in enumerate(from_depth_boxes(sample.gt_instances_3d.bboxes_3d)):
            own, (low, high) = (
                xyz[sample.gt_pts_seg.pts_instance_mask == index + 1],
                box_bounds(box),
            )
            assert ((own > low - 1e-4) & (own < high + 1e-4)).all()


def test_a_draw_alone_decides_the_augmentation(augmented):
    first, other, again = (augmented[Draw(1, seed)]["inputs"]["points"] for seed in (7, 8, 7))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_test_points_do_not_depend_on_what_came_before(rooms):
    dataset = build(rooms, "test_dataloader")
    forwards, backwards = (
        {index: dataset[index]["inputs"]["points"] for index in order}
        for order in ([0, 1, 2], [2, 1, 0])
    )
    torch.testing.assert_close(forwards, backwards, rtol=0, atol=0)


def test_the_sampler_resumes_where_it_was():
    sampler = DrawSampler(range(5), seed=3)
    whole = list(islice(sampler, 12))
    sampler.start = 7
    assert list(islice(sampler, 5)) == whole[7:]
    assert sorted(whole[5:10]) == [0, 1, 2, 3, 4]
    assert len({draw.seed for draw in whole}) == 12


def test_stacking_keeps_each_description_with_its_box(augmented):
    scans = [augmented[Draw(index, 0)] for index in range(3)]
    annotations = stack_scans(scans)["data_samples"]
    assert len(annotations.described) == annotations.targets.counts.sum()
    for scan, box, descriptions in annotations.described:
        truth = scans[scan]["data_samples"].gt_instances_3d
        assert descriptions == truth.descriptions[box]
        expected = from_depth_boxes(truth.bboxes_3d)[box]
        assert torch.equal(annotations.targets.boxes[scan, box], expected)
