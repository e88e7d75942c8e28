"""The hook in a real Runner, with a model that answers from its input."""

import numpy as np
import pytest
from mmengine.evaluator import BaseMetric
from mmengine.model import BaseModel
from mmengine.runner import Runner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from vote2cap_detr.errors import InputError


class Scans(list):
    metainfo = dict(classes=("bed", "sofa", "desk", "lamp"))  # noqa: RUF012

    def descriptions(self):
        return [
            tokens for sample in self for tokens in sample.gt_instances_3d.descriptions if tokens
        ]


class Echo(BaseModel):
    def forward(self, samples):
        return samples

    val_step = test_step = forward


class NoMetric(BaseMetric):
    default_prefix = ""

    def process(self, data_batch, data_samples):
        self.results.append(None)

    def compute_metrics(self, results):
        return {}


@pytest.fixture
def build_runner(room, sample, tmp_path):
    points = tmp_path / "points.bin"
    np.pad(room[::4], [(0, 0), (0, 3)]).tofile(points)

    def build(scan_ids, **hook):
        scans = Scans(sample.new(metainfo=dict(scan_id=x, lidar_path=points)) for x in scan_ids)
        for scan in scans:
            scan.set_data(dict(sample.items()))
        loader = dict(
            dataset=scans,
            batch_size=2,
            sampler=dict(type="DefaultSampler", shuffle=False),
            collate_fn=list,
        )
        loop = dict(dataloader=loader, evaluator=[NoMetric()], cfg={})
        return Runner(
            Echo(),
            str(tmp_path / "work"),
            **{f"{split}_{key}": loop[key] for split in ("val", "test") for key in loop},
            default_hooks=dict(visualization=dict(type="CaptionVisualizationHook", **hook)),
            visualizer=dict(
                type="CaptionVisualizer",
                name=tmp_path.name,
                vis_backends=[dict(type="TensorboardVisBackend", save_dir=str(tmp_path / "board"))],
            ),
            default_scope="mmdet3d",
            experiment_name=tmp_path.name,
            log_level="ERROR",
        )

    return build


def test_testing_writes_the_first_scans_to_the_folder(build_runner, tmp_path):
    out = tmp_path / "out"
    build_runner(["a.1", "b", "c", "d"], draw=True, max_scans=3, test_out_dir=str(out)).test()
    names = [f"{scan}.{suffix}" for scan in ("a.1", "b", "c") for suffix in ("html", "png")]
    assert sorted(path.name for path in out.iterdir()) == names
    page = (out / "c.html").read_text(encoding="utf-8")
    assert '"label": "lamp"' in page
    assert '"splitCider": true' in page


def test_a_later_rank_writes_its_own_scans(build_runner, tmp_path, monkeypatch):
    out = tmp_path / "out"
    runner = build_runner("abc", draw=True, test_out_dir=str(out))
    runner._rank, runner._world_size = 1, 2
    monkeypatch.setattr("mmengine.dist.utils.is_main_process", lambda group=None: False)
    scans = runner.test_loop.dataloader.dataset
    runner.call_hook("before_test_epoch")
    runner.test_loop.run_iter(0, [scans[1], scans[0]])  # the second evens out the ranks
    assert sorted(path.name for path in out.iterdir()) == ["b.html", "b.png"]
    assert '"label": "lamp"' in (out / "b.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("draw", "expected"), [(True, ["a", "d"]), (False, [])])
def test_validation_sends_scans_to_tensorboard(build_runner, tmp_path, draw, expected):
    runner = build_runner("abcde", draw=draw, interval=3)
    runner.val()
    runner.visualizer.close()
    assert EventAccumulator(str(tmp_path / "board")).Reload().Tags()["images"] == expected


def test_a_scan_id_cannot_leave_the_folder(build_runner, tmp_path):
    with pytest.raises(InputError, match="not a file name"):
        build_runner(["../a"], draw=True, test_out_dir=str(tmp_path / "out")).test()
