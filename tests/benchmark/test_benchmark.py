"""That every row runs. No time is asserted."""

import json

import pytest

from tests.commands import refusal, vote2cap, write_config
from tests.small_runs import save_config, small_config


def test_a_step_of_votenet_is_measured(rooms, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("vote2cap_detr.benchmark.timing._MATRIX_SIDE", 64)
    config = save_config(small_config("votenet_scanrefer", rooms, tmp_path), tmp_path / "small.py")
    vote2cap("benchmark", "--config", config, "--data-root", rooms, "--steps", 1, "--rows", "mle")
    assert "mle step, batch 2" in capsys.readouterr().out


@pytest.mark.usefixtures("small_table")
def test_every_row_is_measured_and_written(rooms, tmp_path, monkeypatch):
    monkeypatch.setattr("vote2cap_detr.benchmark.timing._MATRIX_SIDE", 64)
    monkeypatch.setattr("vote2cap_detr.benchmark.part_rows._SCANREFER_OBJECTS", 150)
    config = save_config(small_config("vote2cap_scanrefer", rooms, tmp_path), tmp_path / "small.py")
    report = tmp_path / "report.json"
    vote2cap("benchmark", "--config", config, "--points", 2048, "--steps", 3, "--json", report)

    rows = json.loads(report.read_text())["rows"]
    works = " ".join(row["work"] for row in rows)
    for work in (
        "pretrain step",
        "mle step",
        "scst step",
        "pretrain validation",
        "scst validation",
        "evaluation",
        "one scan",
        "cKDTree",
        "mAP",
    ):
        assert work in works
    assert all(row["median_ms"] > 0 and row["peak_gb"] > 0 for row in rows)


def test_a_failing_row_loses_no_other(rooms, tmp_path, monkeypatch):
    monkeypatch.setattr("vote2cap_detr.benchmark.timing._MATRIX_SIDE", 64)
    monkeypatch.setattr("vote2cap_detr.benchmark.model_rows._PRECISION_TOLERANCE", 0)
    config, report = write_config(tmp_path, rooms), tmp_path / "report.json"
    options = ["--config", config, "--data-root", rooms, "--steps", 2, "--json", report]
    assert refusal("benchmark", *options, "--rows", "precision", "mle").endswith(": precision")
    works = [row["work"].split(", ") for row in json.loads(report.read_text())["rows"]]
    assert [work[-1] for work in works] == ["bf16", "uncompiled", "batch 2"]
