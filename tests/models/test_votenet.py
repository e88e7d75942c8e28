"""VoteNet gives Scan2Cap's numbers from its weights, and mmdet3d's losses."""

from pathlib import Path

import mmdet3d
import numpy as np
import pytest
import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope

from tests.small_runs import small_config
from vote2cap_detr.apis import convert_checkpoint
from vote2cap_detr.datasets.batch import Annotations
from vote2cap_detr.evaluation import AxisAlignedDetectionMetric
from vote2cap_detr.models import DetectionObjective


@pytest.fixture(scope="module")
def converted(shared, tmp_path_factory):
    source, sizes = (
        shared / "parity" / name for name in ("votenet_color.pth", "votenet_expected.npz")
    )
    return convert_checkpoint(
        source, tmp_path_factory.mktemp("votenet") / "v.pth", mean_sizes=sizes
    ).eval()


@torch.no_grad()
def test_scan2caps_weights_give_its_proposals(converted, shared, dataset):
    expected = np.load(shared / "parity/votenet_expected.npz")
    for scan in dataset:
        found = converted(**converted.data_preprocessor(pseudo_collate([scan])), mode="tensor")
        name, raw = scan["data_samples"].scan_id, found.extras
        keys = ("boxes", "objectness_logits", "class_logits")
        theirs = np.hstack([expected[f"{name}/{key}"] for key in keys])
        ours = torch.cat([found.boxes[0, 0], raw.objectness[0], raw.classes[0]], dim=1).numpy()
        # Sampling the votes is sensitive to rounding, and a few of their sizes are negative.
        assert (np.abs(ours - theirs).max(1) < 1e-2).mean() > 0.9


def test_scan2caps_weights_give_its_scores(converted, dataset):
    metric = AxisAlignedDetectionMetric()
    metric.dataset_meta = dataset.metainfo
    for scan in dataset:
        metric.process(None, [converted.test_step(pseudo_collate([scan]))[0].to_dict()])
    scores = metric.evaluate(len(dataset))
    assert [scores["mAP_0.25"], scores["mAP_0.50"]] == pytest.approx([0.698, 0.497], abs=0.005)


def test_the_losses_are_those_of_mmdet3ds_vote_head(rooms):
    init_default_scope("mmdet3d")
    torch.manual_seed(0)
    config = small_config("votenet_scanrefer", rooms, "")
    config.model.encoder.num_centres, config.model.bbox_head.num_queries = [256, 200, 8, 4], 150
    model, dataset = MODELS.build(config.model), DATASETS.build(config.train_dataloader.dataset)
    model.bbox_head.setup(dataset)
    data = model.data_preprocessor(pseudo_collate([dataset[0]]))
    points, [sample] = data["inputs"]["points"], data["data_samples"]
    step = DetectionObjective(model).prepare(points, Annotations.of([sample]))
    found, clues = model.detect(step.cloud)
    ours = model.bbox_head.loss(found, None, step.targets, clues.bounds)

    stock = Config.fromfile(
        Path(mmdet3d.__file__).parent / ".mim/configs/votenet/votenet_8xb8_scannet-3d.py"
    ).model
    stock.bbox_head.bbox_coder.mean_sizes = model.bbox_head.mean_sizes.tolist()
    head, raw = MODELS.build({**stock.bbox_head, "train_cfg": stock.train_cfg}), found.extras
    no_heading = torch.zeros(1, 150, 1)
    predictions = dict(
        seed_points=clues.memory.xyz,
        seed_indices=step.cloud.samples[:, :200],
        vote_points=found.votes[0],
        aggregated_points=raw.origins,
        center=found.boxes[0, ..., :3],
        obj_scores=raw.objectness,
        sem_scores=raw.classes,
        size_class=raw.size_classes,
        size_res_norm=raw.size_residuals,
        dir_class=no_heading,
        dir_res_norm=no_heading,
    )
    instances = sample.gt_pts_seg.pts_instance_mask.long()
    semantics = torch.where(instances > 0, 0, 18)
    theirs = head.loss_by_feat(
        points, predictions, [sample.gt_instances_3d], [semantics], [instances]
    )
    names = dict(vote="vote", objectness="objectness", centre="center", size_class="size_class")
    for own, other in (names | {"size": "size_res", "class": "semantic"}).items():
        assert ours[f"loss_{own}"].item() == pytest.approx(theirs[f"{other}_loss"].item(), rel=1e-4)
        assert ours[f"loss_{own}"] > 0
