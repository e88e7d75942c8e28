import numpy as np

from tests.commands import vote2cap
from tests.scan_files import box_room, side_by_side
from tests.small_runs import ROOT
from vote2cap_detr.io.files import read_json


def test_features_go_with_the_objects_and_lie_in_the_files_frame(inferencer, tmp_path):
    flat = np.concatenate(side_by_side([box_room(count=4000, seed=seed) for seed in range(3)]))
    flat[:, :3] = flat[:, :3] * 1000 + [4e8, 5e9, 0]
    np.save(tmp_path / "flat.npy", flat)
    options = dict(units="mm", features=True, out_dir=tmp_path, no_save_vis=True)
    (found,) = inferencer(tmp_path / "flat.npy", **options)["predictions"]
    stored = dict(np.load(tmp_path / "flat.features.npz"))
    np.testing.assert_equal(stored, found["features"])
    assert found["tiles"] == 3
    assert stored["object_features"].shape == (len(found["objects"]), 64)
    for key in ("label", "caption"):
        assert stored[f"{key}s"].tolist() == [item[key] for item in found["objects"]]
    centres = [item["center"] for item in found["objects"]]
    np.testing.assert_allclose(stored["centers"], centres, atol=1e-5, rtol=0)

    gaps = np.abs(stored["token_positions"][:, None] - flat[:, :3]).max(axis=2).min(axis=1)
    assert gaps.max() < 0.1
    assert np.ptp(stored["token_positions"][:, 0]) > 14_000
    np.testing.assert_allclose(stored["scene_feature"], stored["token_features"].mean(0), atol=1e-5)


def test_a_folder_run_makes_up_for_missing_features_and_spares_strangers(scans, command, capsys):
    out = scans.with_name("out")
    out.mkdir()
    (out / "b.features.npz").write_text("another program's")
    vote2cap(*command, "--features")
    (out / "a.features.npz").unlink()
    vote2cap(*command, "--features")
    assert "Skipped 1 of 2" in capsys.readouterr().out
    assert (out / "b.features.npz").read_text() == "another program's"
    a, b = (np.load(out / f"{name}.features.npz")["object_features"] for name in ("a", "b-2"))
    np.testing.assert_array_equal(a, b)


def test_a_split_gives_the_true_objects_features_in_the_documented_file(
    config, whole_run, rooms, tmp_path
):
    options = ["--split", "train", "--oracle", "--out-dir", tmp_path]
    vote2cap("export-features", config, whole_run / "final.pth", *options)
    scans = read_json(rooms / "scanrefer_train.json")["data_list"]
    assert len([*tmp_path.iterdir()]) == len(scans) == 6
    manual = (ROOT / "docs/formats.md").read_text(encoding="utf-8")
    for scan in scans:
        stored = np.load(tmp_path / f"{scan['scan_id']}.features.npz")
        assert stored["object_ids"].tolist() == [item["object_id"] for item in scan["objects"]]
        boxes = np.c_[stored["centers"], stored["sizes"]]
        np.testing.assert_allclose(boxes, [item["box"] for item in scan["objects"]], atol=1e-5)
        assert len(stored["object_features"]) == len(boxes)
        assert [key for key in stored if f"`{key}`" not in manual] == []
