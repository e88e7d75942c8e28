"""That every row runs. No time is asserted."""

import json
from contextlib import nullcontext

from tests.commands import vote2cap
from tests.small_runs import save_config, small_config


def test_a_step_of_votenet_is_measured(rooms, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("vote2cap_detr.benchmark.timing._MATRIX_SIDE", 64)
    config = save_config(small_config("votenet_scanrefer", rooms, tmp_path), tmp_path / "small.py")
    vote2cap("benchmark", "--config", config, "--data-root", rooms, "--steps", 1, "--rows", "mle")
    assert "mle step, batch 2" in capsys.readouterr().out


def test_every_row_is_measured_and_written(rooms, tmp_path, monkeypatch):
    monkeypatch.setattr("vote2cap_detr.benchmark.timing._MATRIX_SIDE", 64)
    monkeypatch.setattr("vote2cap_detr.benchmark.part_rows._SCANREFER_OBJECTS", 150)
    monkeypatch.setattr("vote2cap_detr.text.scorers.start_meteor", lambda limit: nullcontext())
    config = save_config(small_config("vote2cap_scanrefer", rooms, tmp_path), tmp_path / "small.py")
    report = tmp_path / "report.json"
    vote2cap("benchmark", "--config", config, "--points", 2048, "--steps", 3, "--json", report)

    rows = json.loads(report.read_text())["rows"]
    works = " ".join(row["work"] for row in rows)
    for work in (
        "pretrain step",
        "mle step",
        "scst step",
        "evaluation",
        "one scan",
        "cKDTree",
        "mAP",
    ):
        assert work in works
    assert all(row["median_ms"] > 0 and row["peak_gb"] > 0 for row in rows)
