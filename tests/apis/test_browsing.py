from itertools import islice

import numpy as np
import pytest
from mmengine.runner import Runner

from tests.commands import child_of, refusal, vote2cap
from vote2cap_detr.apis import read_config
from vote2cap_detr.engine.runners import stage_config
from vote2cap_detr.ops.boxes import from_depth_boxes
from vote2cap_detr.visualization import CaptionVisualizer


@pytest.fixture
def browse(monkeypatch, tmp_path):
    """Runs the command, and gives the points and the sample of each picture without drawing it."""

    def browse_(*arguments):
        drawn = []

        def record(self, name, inputs, sample, **options):
            drawn.append((np.asarray(inputs["points"]), sample))

        monkeypatch.setattr(CaptionVisualizer, "add_datasample", record)
        vote2cap("browse-dataset", *arguments, "--out-dir", tmp_path)
        return drawn

    return browse_


def test_it_writes_a_picture_and_a_page_with_every_object(config, rooms, tmp_path, capsys):
    vote2cap("browse-dataset", config, "--data-root", rooms, "--count", 1, "--output-dir", tmp_path)
    page, picture = sorted(tmp_path.iterdir())
    assert (page.suffix, picture.suffix) == (".html", ".png")
    assert str(picture) in capsys.readouterr().out
    (sample,) = first_of_a_run(config, None, 1)
    truths, text = sample["data_samples"].gt_instances_3d, page.read_text(encoding="utf-8")
    assert text.count('"label":') == len(truths)
    assert " ".join(next(filter(None, truths.descriptions))[0][:3]) in text


def first_of_a_run(config, stage, count):
    settings = {**stage_config(read_config(config), stage).train_dataloader, "batch_size": 1}
    settings |= dict(collate_fn=list, persistent_workers=False)
    return [scan for (scan,) in islice(Runner.build_dataloader(settings, seed=0), count)]


@pytest.mark.parametrize("stage", ["pretrain", "mle"])
def test_the_samples_are_those_of_a_run(browse, config, stage):
    drawn = browse(config, "--stage", stage, "--count", 8)
    for (points, sample), scan in zip(drawn, first_of_a_run(config, stage, 8), strict=True):
        np.testing.assert_array_equal(points[:, :3], scan["inputs"]["points"][:, :3])
        assert any(sample.gt_instances_3d.descriptions) == (stage == "mle")


def test_points_are_moved_keep_their_colours_and_stay_in_their_boxes(browse, config):
    for points, sample in browse(config):
        stored = np.fromfile(sample.lidar_path, np.float32).reshape(-1, 9)
        assert not {*map(tuple, points[:, :3])} & {*map(tuple, stored[:, :3])}
        assert {*map(tuple, points[:, 3:])} <= {*map(tuple, stored[:, 3:6])}
        objects = sample.gt_pts_seg.pts_instance_mask.numpy() - 1
        boxes = from_depth_boxes(sample.gt_instances_3d.bboxes_3d).numpy()[objects]
        inside = (abs(points[:, :3] - boxes[:, :3]) <= boxes[:, 3:] / 2 + 1e-3).all(axis=1)
        assert (objects >= 0).sum() > 20
        assert inside[objects >= 0].all()


@pytest.mark.parametrize("sampler", ["DrawSampler", "DefaultSampler"])
def test_the_seed_decides_also_through_wrappers(browse, config, tmp_path, sampler):
    wrapped = child_of(
        config,
        tmp_path,
        f"""
        scans = _base_.train_dataloader.dataset
        both = dict(type="ConcatDataset", datasets=[scans, scans])
        train_dataloader = dict(
            sampler=dict(type="{sampler}"),
            dataset=dict(_delete_=True, type="RepeatDataset", times=2, dataset=both),
        )
        """,
    )
    first, again, other = (
        np.stack([points for points, _ in browse(wrapped, "--seed", seed)]) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


def test_validation_ends_with_its_last_scan(browse, config):
    ids = [sample.scan_id for _, sample in browse(config, "--split", "val", "--count", 50)]
    assert len(ids) == len(set(ids)) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--count", 0], "at least 1"),
        (["--seed", -1], "the seed must"),
        (["--stage", "tuning"], "only pretrain, mle, scst"),
        (["--data-root", "nowhere"], "is missing"),
        (["--split", "val", "--cfg-options", "val_dataloader=None"], "has no val_dataloader"),
    ],
)
def test_refusals(config, arguments, message):
    assert message in refusal("browse-dataset", config, *arguments)
