import shutil

import h5py
import numpy as np
import pytest
from mmdet3d.registry import MODELS

from tests.commands import child_of, refusal, vote2cap
from tests.filming import LOST_POSE, Colors
from tests.small_runs import ROOT, small_config
from vote2cap_detr.apis.testing import evaluate
from vote2cap_detr.datasets.converters import FrameFeatures
from vote2cap_detr.datasets.converters.scannet_folder import ScanNetFolder
from vote2cap_detr.datasets.converters.source import Sampling
from vote2cap_detr.engine import StagedRunner
from vote2cap_detr.engine.preflight import check_data
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.files import write_json

MULTIVIEW = ROOT / "configs/vote2cap_scanrefer_multiview.py"
TRAIN, VAL = "train0000_00", "val0000_00"


@pytest.fixture
def data(empty, filmed):
    shutil.copytree(filmed, empty.raw)
    return empty


@pytest.fixture
def colors_config(tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS.module_dict, "Colors", Colors)
    text = "model = dict(data_preprocessor=dict(image_network=dict(type='Colors')))"
    return child_of(MULTIVIEW, tmp_path, text)


def arguments(data, *more, source="scanrefer"):
    folders = ("--scannet", data.raw, "--annotations", data.raw, "--out-dir", data.out.root)
    frames = ("--frames", data.raw / "frames", "--enet", data.raw / "enet.pth")
    return "create-data", source, *folders, *frames, "--workers", 1, *more


def features(data, scan_id):
    return np.fromfile(data.out.multiview(scan_id), "<f4").reshape(len(data.points(scan_id)), -1)


def write_scan2cap_layout(raw, splits=("train", "val")):
    folder, target = ScanNetFolder(raw, raw, None, Sampling(0)), raw / "scannet_data"
    target.mkdir()
    for source in (source for split in splits for source in folder.split(split)):
        scan = source.read()
        unaligned = np.c_[source.raw_positions(), scan.points[:, 3:]]
        boxes = [[*item["box"], 4, item["object_id"]] for item in scan.objects]
        arrays = dict(aligned_vert=scan.points, ins_label=scan.instances, aligned_bbox=boxes)
        for name, array in (arrays | {"vert": unaligned}).items():
            np.save(target / f"{source.scan_id}_{name}.npy", array)
    return target


def test_each_kept_point_gets_its_own_features_and_the_model_their_width(
    data, colors_config, tmp_path
):
    frames = FrameFeatures(data.raw / "frames", data.raw / "enet.pth", colors_config)
    data.convert(multiview=frames, max_points=1000, seed=3)
    seen = features(data, VAL).any(axis=1)
    errors = abs(features(data, VAL) - data.points(VAL)[:, 3:6]).max(axis=1)
    assert (errors[seen] < 30).mean() > 0.85

    config = small_config(colors_config, data.out.root, tmp_path / "run", iterations=1)
    assert check_data(config, "val_dataloader")[0]["inputs"]["points"].shape[1] == 10 + 3
    assert "CIDEr_0.50" in evaluate(config, str(StagedRunner(config).train()))
    with pytest.raises(InputError, match=r"are from .*Colors.* image network is .*ENet"):
        check_data(small_config(MULTIVIEW, data.out.root, tmp_path), "val_dataloader")


def test_the_scan2cap_layout_gives_the_features_of_the_meshes(data, colors_config):
    def convert():
        shutil.rmtree(data.out.root, ignore_errors=True)
        vote2cap(*arguments(data, "--config", colors_config))
        return features(data, VAL)

    from_meshes, arrays = convert(), write_scan2cap_layout(data.raw)
    np.testing.assert_array_equal(convert(), from_meshes)
    unaligned = arrays / f"{VAL}_vert.npy"
    np.save(unaligned, np.load(unaligned)[::-1])
    assert "another sample" in refusal(*arguments(data, "--config", colors_config))
    unaligned.unlink()
    assert (convert() == from_meshes).all(axis=1).mean() > 0.995
    shutil.rmtree(data.raw / "scans")
    assert f"{VAL}_vert.npy is missing" in refusal(*arguments(data))


def test_a_refused_scan_is_named_and_the_next_run_does_only_that(data, capsys):
    frames = data.raw / "frames"
    (frames / TRAIN).rename(data.raw / "aside")
    assert f"lacks the frames of 1 of the 2 scans: {TRAIN}" in refusal(*arguments(data))
    assert not data.out.root.exists()

    shutil.copytree(frames / VAL, frames / TRAIN)
    assert f"{TRAIN}: these frames hardly see" in refusal(*arguments(data))
    assert not data.out.index("scanrefer", "train").exists()

    shutil.rmtree(frames / TRAIN)
    (data.raw / "aside").rename(frames / TRAIN)
    (frames / TRAIN / "pose/3.txt").write_text(LOST_POSE)
    capsys.readouterr()
    vote2cap(*arguments(data))
    printed = capsys.readouterr().out
    assert "1 of 2 scans already have their multi-view features" in printed
    assert "5 of 6 frames" in printed
    assert "1 skipped for a lost pose" in printed
    assert features(data, TRAIN).shape[1] == 128

    before = features(data, VAL)
    (frames / VAL / "pose/0.txt").write_text(LOST_POSE)
    vote2cap(*arguments(data))
    assert features(data, VAL).any(axis=1).sum() < before.any(axis=1).sum()


def test_no_other_index_takes_another_networks_features_for_enets(data, colors_config):
    data.convert()
    rows = [f"{scan_id},0,a thing\n" for scan_id in (TRAIN, VAL)]
    (data.raw / "nr3d.csv").write_text("".join(["scan_id,target_id,utterance\n", *rows]))
    vote2cap(*arguments(data, "--config", colors_config, source="nr3d"))
    assert data.scans("nr3d", "val")[0]["image_network"] == {"type": "Colors", "width": 3}
    assert not data.out.index("scanrefer", "val").exists()


def test_options_that_do_not_go_together_are_refused(data):
    whole = arguments(data)
    assert "go with --frames" in refusal(*whole[:8], *whole[10:])
    assert "--enet FILE" in refusal(*whole[:10])
    assert "only one" in refusal(*whole, "--multiview", "features.hdf5")
    assert "no multi-view features" in refusal(*whole, "--config", "vote2cap_scanrefer")
    assert "at least 1" in refusal(*whole, "--frame-step", 0)


def test_real_features_train_and_pass_the_check_of_an_hdf5_file(shared, empty, tmp_path):
    scan, raw = "scene0000_00", shutil.copytree(shared / "data/raw", empty.raw)
    shutil.copy(shared / "data/meta/scannetv2-labels.combined.tsv", raw)
    records = [
        dict(scene_id=scan, object_id=number, description=f"a {noun}", token=["a", noun])
        for number, noun in (("5", "chair"), ("6", "table"))
    ]
    for split in ("train", "val"):
        (raw / f"scannetv2_{split}.txt").write_text(scan)
        write_json(raw / f"ScanRefer_filtered_{split}.json", records)
    enet = shared / "parity/scannetv2_enet.pth"
    empty.convert(multiview=FrameFeatures(shared / "data/frames", enet, frame_step=3))
    config = small_config(MULTIVIEW, empty.out.root, tmp_path / "run", iterations=1)
    assert "CIDEr_0.50" in evaluate(config, str(StagedRunner(config).train()))

    def convert_hdf5(rows):
        with h5py.File(raw / "features.hdf5", "w") as file:
            file[scan] = rows
        empty.convert(multiview=raw / "features.hdf5")

    write_scan2cap_layout(raw, ["train"])
    convert_hdf5(real := features(empty, scan))
    np.testing.assert_array_equal(features(empty, scan), real)
    with pytest.raises(InputError, match="no more alike than distant"):
        convert_hdf5(np.random.default_rng(1).permutation(real))
