import math

import pytest
import torch
from mmdet3d.structures import DepthInstance3DBoxes
from mmengine.dataset import pseudo_collate
from mmengine.structures import InstanceData

from vote2cap_detr.errors import InputError
from vote2cap_detr.models.given_boxes import objects_at
from vote2cap_detr.ops.boxes import to_depth_boxes


def cubes(*xs):
    return to_depth_boxes(torch.tensor([[x, 0, 0, 1, 1, 1.0] for x in xs]).view(-1, 6))


def test_a_box_takes_the_confident_query_on_it_but_not_a_confident_neighbour():
    candidates = InstanceData(
        bboxes_3d=cubes(0, 0.1, 5, 5.9, 20),
        scores_3d=torch.tensor([0.01, 0.9, 0.01, 1, 0.5]),
        queries=torch.arange(5),
        is_object=torch.ones(5, dtype=torch.bool),
    )
    objects = objects_at(cubes(30, 0, 5.3), candidates)
    assert objects.queries.tolist() == [4, 1, 2]
    assert objects.query_ious.tolist() == pytest.approx([0, 0.9 / 1.1, 0.7 / 1.3], abs=1e-5)
    assert objects.bboxes_3d.tensor.equal(cubes(30, 0, 5.3).tensor)


@pytest.mark.parametrize("hugs", [True, False])
def test_a_turned_box_finds_the_object_that_it_hugs_or_encloses(hugs):
    cos, sin = math.cos(0.5), math.sin(0.5)
    around = [2 * cos + sin, 2 * sin + cos, 1]  # a box of 2 × 1 × 1, from axes that are turned
    size, found = ([2, 1, 1], around) if hugs else (around, [2, 1, 1])
    given = DepthInstance3DBoxes([[3, 4, 0, *size, 0.5]], origin=(0.5, 0.5, 0.5))
    candidates = InstanceData(
        bboxes_3d=to_depth_boxes(torch.tensor([[3, 4, 0, 2.5, 2.5, 1], [3, 4, 0, *found]])),
        scores_3d=torch.ones(2),
        is_object=torch.ones(2, dtype=torch.bool),
    )
    assert objects_at(given, candidates).query_ious.tolist() == pytest.approx([1], abs=1e-5)


def test_found_boxes_given_back_get_their_own_captions(model_and_scans):
    model, scans = model_and_scans
    found = model.test_step(pseudo_collate(scans))[0].pred_instances_3d
    assert len(found) > 1
    backwards = found[torch.arange(len(found)).flip(0)]
    scans[0]["data_samples"].given_boxes = backwards.bboxes_3d
    scans[1]["data_samples"].given_boxes = cubes()
    given, none = (each.pred_instances_3d for each in model.test_step(pseudo_collate(scans)))
    assert given.queries.equal(backwards.queries)
    assert given.captions == backwards.captions
    assert none.captions == []


def test_an_oracle_captions_the_true_boxes(model_and_scans):
    model, scans = model_and_scans
    model.test_cfg.update(oracle=True, with_queries=True)
    for sample in model.test_step(pseudo_collate(scans)):
        objects, truth = sample.pred_instances_3d, sample.gt_instances_3d
        assert objects.bboxes_3d.tensor.equal(truth.bboxes_3d.tensor)
        assert len(objects.captions) == len(truth)
        assert sample.pred_queries_3d.xyz.shape == (12, 3)
    del scans[0]["data_samples"].gt_instances_3d
    with pytest.raises(InputError, match="true boxes"):
        model.test_step(pseudo_collate(scans))
