"""Files of format version 1, as the release wrote them."""

import pytest

from tests.commands import logged, vote2cap
from vote2cap_detr.io.files import read_json


@pytest.fixture
def released(shared):
    return shared / "released"


def test_final_weights_give_their_metrics_and_caption(released, tmp_path, capsys):
    folders = ["--data-root", released / "data", "--work-dir", tmp_path]
    vote2cap("test", "vote2cap_quickstart", released / "final.pth", *folders)
    assert read_json(tmp_path / "metrics.json") == pytest.approx(
        read_json(released / "metrics.json")
    )
    assert "trained with" not in capsys.readouterr().out
    scan = released / "data/points/test0000_00.bin"
    vote2cap("caption", scan, "--weights", released / "final.pth", "--out-dir", tmp_path)
    assert read_json(tmp_path / "test0000_00.json")["objects"]


def test_predictions_give_their_metrics(released, tmp_path):
    folders = ["--data-root", released / "data", "--work-dir", tmp_path]
    vote2cap(
        "score", released / "predictions.json", "--split", "test", *folders, "--metrics", "CIDEr"
    )
    found = read_json(tmp_path / "metrics.json")
    assert found["CIDEr_0.25"] == pytest.approx(read_json(released / "metrics.json")["CIDEr_0.25"])


def test_a_snapshot_resumes(released, tmp_path, capsys):
    folders = ["--data-root", released / "data", "--work-dir", tmp_path]
    options = ["--cfg-options", "train_cfg.max_iters=6", "default_hooks.logger.interval=1"]
    start = ["--stage", "mle", "--resume", released / "iter_3.pth"]
    vote2cap("train", "vote2cap_quickstart", *folders, *start, *options)
    assert [row["iter"] for row in logged(tmp_path / "mle") if "loss" in row] == [4, 5, 6]
    assert "WARNING" not in capsys.readouterr().out
