"""Unusual data trains and tests. Data or weights that do not fit are refused by name."""

import math
import os
import shutil

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS

from tests.commands import STAGES, logged, refusal, vote2cap
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.datasets.prepared import PreparedFolder, read_index
from vote2cap_detr.engine import runners
from vote2cap_detr.io.files import read_json, write_json
from vote2cap_detr.models import DCCHead


@pytest.fixture
def data(rooms, tmp_path):
    return PreparedFolder(shutil.copytree(rooms, tmp_path / "data"))


def no_object(scan, points, instances):
    scan["objects"] = []
    return points, 0 * instances


def three_hundred_objects(scan, points, instances):
    boxes = [[*point[:3], 0.3, 0.3, 0.3] for point in points[:300].tolist()]
    first = scan["objects"][0]
    scan["objects"] = [first | {"object_id": n, "box": box} for n, box in enumerate(boxes)]
    instances[:300], instances[300:] = np.arange(1, 301), 0
    return points, instances


def fewer_points_than_tokens(scan, points, instances):
    return points[:5], instances[:5]


def one_point(scan, points, instances):
    return points[:1], instances[:1]


def flat(scan, points, instances):
    points[:, 2] = 0
    for item in scan["objects"]:
        item["box"][2] = item["box"][5] = 0
    return points, instances


def undescribed(scan, points, instances):
    for item in scan["objects"]:
        item["descriptions"] = []
    return points, instances


def empty_and_long_descriptions(scan, points, instances):
    for number, item in enumerate(scan["objects"]):
        item["descriptions"] = [["unheard-of"] * 200 if number % 2 else []]
    return points, instances


ODDITIES = (
    *(no_object, three_hundred_objects, fewer_points_than_tokens, one_point),
    *(flat, undescribed, empty_and_long_descriptions),
)


def make_odd_scans(data):
    """Each split then consists of one scan per oddity."""
    index, scans = read_index(data.index("scanrefer", "train")), []
    for oddity in ODDITIES:
        scan = read_index(data.index("scanrefer", "train"))["data_list"][0]
        points = np.fromfile(data.points(scan["scan_id"]), np.float32).reshape(-1, 9)
        instances = np.fromfile(data.instances(scan["scan_id"]), np.int32)
        del scan["checksums"]
        points, instances = oddity(scan, points, instances)
        points.tofile(data.points(oddity.__name__))
        instances.tofile(data.instances(oddity.__name__))
        scans.append(scan | {"scan_id": oddity.__name__, "num_points": len(points)})
    for path in (*data.root.glob("*_train.json"), *data.root.glob("*_val.json")):
        write_json(path, index | {"data_list": scans})


@pytest.mark.parametrize("batch_size", [1, len(ODDITIES)])
def test_odd_scans_train_and_test_alone_and_together(config, data, tmp_path, batch_size):
    make_odd_scans(data)
    steps = len(ODDITIES) // batch_size
    options = [f"{loader}.batch_size={batch_size}" for loader in runners.LOADERS]
    options += [f"train_cfg.{key}={steps}" for key in ("max_iters", "val_interval")]
    arguments = ["--data-root", data.root, "--work-dir", tmp_path, "--cfg-options", *options]
    vote2cap("train", config, *arguments)
    for stage in STAGES:
        rows = [row for row in logged(tmp_path / stage) if "loss" in row]
        assert len(rows) == steps
        assert all(math.isfinite(row["loss"] + row["grad_norm"]) for row in rows)

    vote2cap("test", config, tmp_path / "final.pth", *arguments)
    assert math.isfinite(read_json(tmp_path / "metrics.json")["CIDEr_0.50"])
    assert len(read_json(tmp_path / "predictions.json")["scans"]) == len(ODDITIES)


def test_a_model_that_predicts_nothing_scores_nothing(config, whole_run, tmp_path):
    checkpoint = load_from_local(whole_run / "mle/best.pth")
    weights = checkpoint["state_dict"]
    biases = [name for name in weights if "class_branch" in name and name.endswith("bias")]
    weights[biases[-1]][-1] = 100  # "no object"
    torch.save(checkpoint, tmp_path / "blind.pth")
    start = ["--stage", "scst", "--load-from", tmp_path / "blind.pth"]
    vote2cap("train", config, "--work-dir", tmp_path, *start)
    vote2cap("test", config, tmp_path / "final.pth", "--work-dir", tmp_path)
    metrics = read_json(tmp_path / "metrics.json")
    assert metrics["mAP_0.25"] == metrics["matched_0.25"] == metrics["CIDEr_0.25"] == 0


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("model.bbox_head.decoder.num_layers=2", "lacks"),
        ("model.encoder.hidden_width=7", "other shapes"),
        ("model.data_preprocessor.features=[color]", "input features"),
        ("model.bbox_head.queries.bounded=True", "bounded votes"),
        ("model.data_preprocessor.color_unit=48", "units of colour"),
        ("model.bbox_head.queries.at_votes=False", "queries at votes"),
    ],
)
def test_weights_of_another_model_are_refused(config, whole_run, tmp_path, option, cause):
    final, arguments = whole_run / "final.pth", ["--work-dir", tmp_path, "--cfg-options", option]
    start = ["--stage", "scst", "--load-from", final]
    for message in (
        refusal("test", config, final, *arguments),
        refusal("train", config, *start, *arguments),
    ):
        assert f"{final}: " in message
        assert cause in message
    assert not list(tmp_path.glob("*.json"))


def test_other_classes_are_refused_in_data_and_in_weights(config, whole_run, data, tmp_path):
    path = data.index("scanrefer", "val")
    index = read_index(path)
    index["metainfo"]["classes"].reverse()
    write_json(path, index)
    final = whole_run / "final.pth"
    arguments = ["test", config, final, "--data-root", data.root, "--work-dir", tmp_path]
    assert f"{path}: has the classes" in refusal(*arguments)
    classes = ",".join(index["metainfo"]["classes"])
    assert f"{final}: its classes" in refusal(
        *arguments, "--cfg-options", f"model.classes={classes}"
    )


def test_a_detector_is_not_tested_or_tuned_as_a_captioner(config, whole_run, tmp_path):
    detector, folder = whole_run / "pretrain/best.pth", ["--work-dir", tmp_path]
    assert "without a captioner" in refusal("test", config, detector, *folder)
    assert "without a captioner" in refusal("test", config, detector, "--stage", "mle", *folder)
    start = ["--stage", "scst", "--load-from", detector]
    assert "without a captioner" in refusal("train", config, *start, *folder)


@pytest.mark.parametrize(
    "option", ["encoder.heads=2", "encoder.tokenizer.radius=0.5", "caption_head.context_size=5"]
)
def test_only_training_may_change_what_the_weights_mean(
    config, whole_run, tmp_path, capsys, option
):
    final = whole_run / "final.pth"
    arguments = ["--work-dir", tmp_path, "--cfg-options", f"model.{option}"]
    fault = f"model.{option.replace('=', ' is ')}, but these weights were trained with"
    for stage in ([], ["--stage", "mle"]):
        assert f"{final}: {fault}" in refusal("test", config, final, *stage, *arguments)
    vote2cap("train", config, "--stage", "mle", "--load-from", final, *arguments)
    assert fault in capsys.readouterr().out


def test_a_frozen_part_cannot_adapt_to_other_settings(config, whole_run, tmp_path):
    start = ["--stage", "scst", "--load-from", whole_run / "mle/best.pth"]
    options = ["--work-dir", tmp_path, "--cfg-options", "model.encoder.heads=2"]
    assert "were trained with 4" in refusal("train", config, *start, *options)


def test_a_subclass_may_use_its_parents_weights_but_not_the_reverse(config, whole_run, tmp_path):
    @MODELS.register_module(force=True)
    class OwnHead(DCCHead):
        pass

    own = ["--work-dir", tmp_path, "--cfg-options", "model.caption_head.type=OwnHead"]
    vote2cap("test", config, whole_run / "final.pth", *own)
    vote2cap("train", config, "--stage", "scst", "--load-from", whole_run / "final.pth", *own)
    assert "trained with OwnHead" in refusal("test", config, tmp_path / "final.pth", *own[:2])


def test_another_search_is_tested_and_pointed_out(config, whole_run, tmp_path, capsys):
    options = ["--cfg-options", "model.caption_head.beam_width=2", "model.encoder.dropout=0"]
    vote2cap("test", config, whole_run / "final.pth", "--work-dir", tmp_path, *options)
    [warning] = [line for line in capsys.readouterr().out.splitlines() if "trained with" in line]
    assert warning.endswith("beam_width is 2, but these weights were trained with 5.")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda scans: scans.clear(), "the split has no scans"),
        (lambda scans: scans.append(scans[0]), "2 times"),
        (lambda scans: scans.append("scene"), "entry 3"),
        (lambda scans: scans[0].update(scan_id="absent"), "absent.bin is missing"),
        (lambda scans: scans[0].update(scan_id="../points/a"), "not a plain name"),
        (lambda scans: scans[0].update(num_points=5), "does not hold the 5 points"),
        (lambda scans: scans[0].update(num_points=10**12), "1 to 100,000,000 points"),
        (lambda scans: scans[1]["objects"][0].update(label=99), "entry 1"),
        (lambda scans: scans[1]["objects"][0].update(box=[1, 2, 3]), "entry 1"),
        (lambda scans: scans[1]["objects"][0].update(descriptions=["a chair"]), "entry 1"),
    ],
)
def test_an_unsound_index_is_refused(config, whole_run, data, tmp_path, spoil, cause):
    path = data.index("scanrefer", "val")
    index = read_index(path)
    spoil(index["data_list"])
    write_json(path, index)
    arguments = ["--data-root", data.root, "--work-dir", tmp_path]
    message = refusal("test", config, whole_run / "final.pth", *arguments)
    assert message == refusal("train", config, *arguments)
    assert str(path) in message
    assert cause in message


def test_an_index_cannot_redirect_the_loading(config, whole_run, data, tmp_path):
    path = data.index("scanrefer", "val")
    index = read_index(path)
    for scan in index["data_list"]:
        scan.update(lidar_points={"lidar_path": "absent"}, multiview_path="absent")
    write_json(path, index)
    vote2cap(
        "test", config, whole_run / "final.pth", "--data-root", data.root, "--work-dir", tmp_path
    )


def test_a_workers_error_is_as_brief_as_any(config, data, tmp_path, on, monkeypatch):
    monkeypatch.setattr(runners, "usable_cores", lambda: 8)
    points = data.points(read_index(data.index("scannet", "train"))["data_list"][0]["scan_id"])
    on("before_train", lambda runner: os.truncate(points, 100))
    options = ["--cfg-options", "train_dataloader.num_workers=1"]
    message = refusal("train", config, "--data-root", data.root, "--work-dir", tmp_path, *options)
    assert message.startswith(f"error: {points} is missing, or does not hold")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("train_cfg.max_iter=3", "'max_iter'"),
        ("model.encoder.head=3", "MaskedEncoder3DETR's head = 3: unexpected keyword argument"),
        ("model.encoder.heads=four", "heads = 'four': input should be a valid integer"),
        ("model.encoder.heads=3", "3 heads cannot share a width of"),
        ("model.test_cfg.gredy=True", "test_cfg.gredy = True: extra inputs are not permitted"),
        ("model.bbox_head.queries.num_queries=5000", "num_queries exceeds the encoder's"),
        ("model.encoder.type=Encoder", "Encoder is not in"),
        ("optim_wrapper.optimizer.rate=1", "'rate'"),
        ("train_dataloader.batch=1", "'batch'"),
        ("train_dataloader.dataset.splt=val", "'splt'"),
        ("default_hooks.checkpoint.every=1", "'every'"),
        ("modle.cuda_graphs=False", "has no key 'modle'"),
        ("stages.pretrian.train_cfg.max_iters=1", "only the stages pretrain, mle, scst"),
        ("custom_hooks.9.patience=1", "does not fit"),
        ("max_iters", "KEY=VALUE"),
        ("cosine.eta_min=0", "has already copied cosine"),
    ],
)
def test_a_misspelt_option_is_named(config, tmp_path, option, cause):
    assert cause in refusal("train", config, "--work-dir", tmp_path, "--cfg-options", option)
