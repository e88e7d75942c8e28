import json

import numpy as np
import pytest
import torch
from mmdet3d import apis
from mmdet3d.structures import DepthPoints
from PIL import Image

from tests.preparation.scenes import stacked
from tests.scan_files import box_room, side_by_side, write_ply
from vote2cap_cli import main
from vote2cap_detr import Vote2CapInferencer
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.configs import read_config

ROOM = box_room(count=4000)


def test_paths_folders_arrays_and_dicts_agree(inferencer, tmp_path):
    path = tmp_path / "room.npy"
    np.save(path, ROOM)
    (tmp_path / "notes.md").touch()
    results = inferencer([ROOM, path, str(tmp_path), dict(points=str(path)), torch.tensor(ROOM)])
    first, *others = results["predictions"]
    assert first["objects"]
    assert [other["objects"] for other in others] == [first["objects"]] * 4
    assert results["visualization"] == []

    (sample,) = inferencer(ROOM, return_datasamples=True)["predictions"]
    assert sample.pred_instances_3d.captions == first["captions"]
    assert sample.pred_instances_3d.labels_3d.tolist() == first["labels_3d"]


def test_depth_points_are_their_array(inferencer):
    points = ROOM[:, :6].astype(np.float32)
    structure = DepthPoints(points, 6, dict(color=[3, 4, 5]))
    plain, wrapped = inferencer([points, dict(points=structure)])["predictions"]
    assert wrapped["objects"] == plain["objects"]


def test_storeys_are_captioned_and_drawn_one_by_one(inferencer, tmp_path):
    np.save(tmp_path / "house.npy", stacked([ROOM, ROOM], 3))
    result = inferencer(tmp_path / "house.npy", out_dir=tmp_path / "out", return_vis=True)
    (house,), (picture,) = result["predictions"], result["visualization"]
    assert (house["storeys"], house["tiles"]) == (2, 2)
    assert house["size_metres"] == pytest.approx([5, 4, 5.6], abs=0.05)
    lower, upper = (
        [item["center"][2] for item in house["objects"] if item["storey"] == n] for n in (1, 2)
    )
    assert np.mean(upper) - np.mean(lower) == pytest.approx(3, abs=0.7)
    assert [item["storey"] for item in house["objects"]] == [1] * len(lower) + [2] * len(upper)
    drawn = [f"house.storey{n}.{kind}" for n in (1, 2) for kind in ("html", "png")]
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["house.json", *drawn]
    assert len(picture) == sum(Image.open(tmp_path / "out" / name).height for name in drawn[1::2])

    np.save(tmp_path / "house.npy", ROOM)
    inferencer(tmp_path / "house.npy", out_dir=tmp_path / "out", draw_pred=False)
    assert {file.stem for file in (tmp_path / "out").iterdir()} == {"house"}


def test_pictures_are_returned_on_request(inferencer):
    (picture,) = inferencer(ROOM, return_vis=True)["visualization"]
    assert picture.shape[2] == 3
    assert picture.std() > 0


def test_mmdet3d_boxes_stand_on_their_bottom_centre(inferencer):
    (found,) = inferencer(ROOM, align="none")["predictions"]
    (sample,) = inferencer(ROOM, align="none", return_datasamples=True)["predictions"]
    expected = sample.pred_instances_3d.bboxes_3d.tensor
    np.testing.assert_allclose(found["bboxes_3d"], expected, atol=1e-5)


def test_batches_of_tiles_change_nothing(inferencer):
    flat = np.concatenate(side_by_side([box_room(seed=seed) for seed in range(3)]))
    single, batched = (inferencer(flat, batch_size=size)["predictions"][0] for size in (1, 2))
    assert single["tiles"] == 3
    np.testing.assert_allclose(sorted(single["scores_3d"]), sorted(batched["scores_3d"]), atol=1e-4)


@pytest.mark.parametrize("points", [ROOM[:150], ROOM[ROOM[:, 2] == 0]], ids=["few", "flat"])
def test_odd_scans_work(inferencer, points):
    (found,) = inferencer(points, up="z", units="m")["predictions"]
    assert np.isfinite(found["bboxes_3d"]).all()


@pytest.mark.parametrize("count", [0, 20])
def test_too_few_points_are_refused(inferencer, count):
    with pytest.raises(InputError, match=f"{count} usable points"):
        inferencer(ROOM[:count])


def test_scans_never_overwrite_each_other(inferencer, tmp_path):
    paths = [tmp_path / folder / "room.ply" for folder in "ab"]
    out = tmp_path / "out"
    for path in paths:
        path.parent.mkdir()
        write_ply(path, ROOM)
    out.mkdir()
    (out / "room.png").write_text("a texture")
    for scans in (paths, paths[::-1]):
        inferencer(scans, out_dir=out, no_save_vis=True)
    written = {file.name: json.loads(file.read_text())["scan"] for file in out.glob("*.json")}
    assert written == {"room-2.json": str(paths[0]), "room-3.json": str(paths[1])}


def test_the_command_goes_on_past_a_bad_file(tiny_checkpoint, tmp_path, capsys):
    (tmp_path / "bad.ply").write_text("ply\n")
    write_ply(tmp_path / "good.v2.ply", ROOM[:, :3])
    out = tmp_path / "out"
    options = ["--weights", str(tiny_checkpoint), "--out-dir", str(out), "--fill-color"]
    with pytest.raises(SystemExit, match="1 of 2 scans"):
        main(["caption", str(tmp_path), *options])
    printed = capsys.readouterr()
    assert "bad.ply: it has no PLY header" in printed.err
    assert "z up, in m" in printed.out
    assert {file.name for file in out.iterdir()} == {"good.v2.json", "good.v2.html", "good.v2.png"}
    best = json.loads((out / "good.v2.json").read_text())["objects"][0]
    assert best.keys() == {"label", "score", "caption", "center", "size", "corners", "storey"}
    assert best["caption"] in printed.out


def test_a_config_beside_the_weights_replaces_their_settings(inferencer, tiny_checkpoint):
    config = read_config("vote2cap_quickstart", {"model.caption_head.max_steps": 2})
    brief = Vote2CapInferencer(config, tiny_checkpoint, device="cpu")
    before, after = (each(ROOM)["predictions"][0] for each in (inferencer, brief))
    assert after["bboxes_3d"] == before["bboxes_3d"]
    longest = [max(len(text.split()) for text in found["captions"]) for found in (before, after)]
    assert longest[0] > 2 >= longest[1]


def test_a_config_needs_weights_that_fit_it(tiny_checkpoint):
    with pytest.raises(InputError, match=r"tiny\.pth: its .* but the config's are"):
        Vote2CapInferencer("vote2cap_scanrefer_xyz", tiny_checkpoint)
    config = read_config("vote2cap_quickstart")
    for model in (config, config.filename):
        with pytest.raises(InputError, match="a config holds no weights"):
            Vote2CapInferencer(model)


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_missing_device_is_refused(tiny_checkpoint, device):
    with pytest.raises(InputError, match=f"no device '{device}'"):
        Vote2CapInferencer(tiny_checkpoint, device=device)


@pytest.mark.filterwarnings("error:palette")
def test_mmdet3ds_own_functions_take_an_array_and_then_a_path(tiny_checkpoint, tmp_path):
    model = apis.init_model(read_config("vote2cap_quickstart"), str(tiny_checkpoint), device="cpu")
    points = ROOM.astype(np.float32)
    points.tofile(tmp_path / "room.bin")
    from_array, from_path = (
        apis.inference_detector(model, scan)[0].pred_instances_3d
        for scan in (points, str(tmp_path / "room.bin"))
    )
    assert from_array.captions
    assert from_array.captions == from_path.captions
