import shutil

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS
from mmengine.registry import init_default_scope

from tests.commands import refusal, vote2cap
from tests.filming import LOST_POSE, as_posed_images, pose_at
from vote2cap_detr import Vote2CapInferencer
from vote2cap_detr.checkpoints.contents import save_weights
from vote2cap_detr.datasets.converters.scannet_mesh import read_mesh_vertices
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.io.files import read_json
from vote2cap_detr.multiview import ENet, Projector, find_frames
from vote2cap_detr.pretrained import releases
from vote2cap_detr.text.vocabulary import Vocabulary

SCAN, DEFAULT = "train0000_00", "vote2cap-pp-scst-multiview"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    init_default_scope("mmdet3d")
    features = {"model.data_preprocessor.features": ["normal", "multiview", "height"]}
    model = MODELS.build(read_config("vote2cap_quickstart", features).model)
    model.caption_head.set_vocabulary(Vocabulary.from_descriptions([["a", "chair"]]))
    save_weights(model, path := tmp_path_factory.mktemp("multiview") / "model.pth")
    return path


@pytest.fixture
def frames(filmed, tmp_path):
    return shutil.copytree(filmed / "frames", tmp_path / "frames")


def model_input(filmed, weights, points, **options):
    inferencer, inputs = Vote2CapInferencer(weights, image_weights=filmed / "enet.pth"), []
    preprocessor = inferencer.model.data_preprocessor
    preprocessor.register_forward_hook(lambda *call: inputs.append(call[2]["inputs"]["points"]))
    [sample] = inferencer(points, return_datasamples=True, **options)["predictions"]
    return torch.cat(inputs)[0].numpy(force=True), sample.frame


def test_features_reach_their_points_from_any_frame_and_unit(filmed, weights, frames):
    room = read_mesh_vertices(next(filmed.glob(f"scans/{SCAN}/*.ply")))[:, :6]
    motion = pose_at((1e5, 2e5, 0), heading=0) @ pose_at((0, 0, 0), heading=25, pitch=90)
    for path in frames.glob(f"{SCAN}/pose/*"):
        pose = motion @ np.loadtxt(path)
        pose[:3, 3] *= 100
        np.savetxt(path, pose)
    moved = np.c_[(room[:, :3] @ motion[:3, :3].T + motion[:3, 3]) * 100, room[:, 3:]]
    taken, frame = model_input(filmed, weights, moved, frames=frames / SCAN, units="cm", up="y")

    in_room = (frame.positions_in_file(taken[:, :3]) / 100 - motion[:3, 3]) @ motion[:3, :3]
    projector = Projector(ENet(), filmed / "enet.pth")
    wanted, coverage = projector.project(find_frames(filmed / "frames" / SCAN), in_room)
    assert coverage.seen > 0.3
    assert np.isclose(taken[:, 6:-1], wanted, atol=1e-4).all(axis=1).mean() > 0.995


def test_a_scan_without_colour_takes_frames_without_depth(filmed, weights, frames):
    xyz = read_mesh_vertices(next(filmed.glob(f"scans/{SCAN}/*.ply")))[:, :3]
    taken, _ = model_input(filmed, weights, xyz, frames=as_posed_images(frames / SCAN))
    assert taken[:, 6:-1].any(axis=1).mean() > 0.3


@pytest.mark.usefixtures("command")
def test_each_scan_finds_its_frames_and_is_redone_when_they_change(
    filmed, weights, frames, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(releases, "fetch_release", lambda name, _: {DEFAULT: weights}[name])
    meshes, out = sorted(filmed.glob("scans/*/*.ply")), tmp_path / "captions"
    command = (
        "caption",
        *meshes,
        "--frames",
        frames,
        "--enet",
        filmed / "enet.pth",
        "--out-dir",
        out,
    )
    vote2cap(*command)
    (frames / SCAN / "pose/0.txt").write_text(LOST_POSE)
    capsys.readouterr()
    vote2cap(*command)
    printed = capsys.readouterr().out
    assert "Skipped 1 of 2 scans" in printed
    assert "1 skipped for a lost pose" in printed
    assert read_json(out / f"{SCAN}_vh_clean_2.json")["coverage"]["used"] == 5


def test_frames_and_the_model_must_go_together(filmed, weights, tiny_checkpoint, tmp_path):
    command = (
        "caption",
        next(filmed.glob(f"scans/{SCAN}/*.ply")),
        "--out-dir",
        tmp_path,
        "--weights",
    )
    enet, other = ("--enet", filmed / "enet.pth"), ("--frames", filmed / "frames/val0000_00")
    assert "--enet FILE" in refusal(*command, weights, *other)
    assert "--enet FILE" in refusal(*command[:-1], *other)  # before any download
    assert "needs multi-view features" in refusal(*command, weights, *enet)
    assert "holds neither frames" in refusal(*command, weights, *enet, "--frames", tmp_path)
    assert "val0000_00: these frames hardly see" in refusal(*command, weights, *enet, *other)
    assert "leave out --frames" in refusal(*command, tiny_checkpoint, *other)
    assert "leave out --enet" in refusal(*command, tiny_checkpoint, *enet)
