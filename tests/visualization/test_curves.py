import pytest
from mmengine.visualization import LocalVisBackend

from vote2cap_cli import main
from vote2cap_detr.visualization.curves import draw_curves, read_run


def log(folder, *records):
    backend = LocalVisBackend(str(folder / "vis_data"))
    for step, scalars in records:
        backend.add_scalars(scalars, step)
    return folder / "vis_data" / "scalars.json"


@pytest.fixture
def run(tmp_path):
    """Killed after iteration 30 of pretraining, and resumed from iteration 20."""
    run = tmp_path / "run $x^$"
    early = (10, {"loss": 9}), (20, {"loss": 8}), (1, {"mAP_0.50": 0.1}), (30, {"loss": 7})
    with log(run / "pretrain" / "20260101_100000", *early).open("a") as file:
        file.write('{"loss": 6, "st')
    log(run / "pretrain" / "20260101_110000", (25, {"loss": 5}), (40, {"loss": 4}))
    log(run / "mle" / "20260101_120000", (10, {"loss": 3, "loss_caption": float("nan")}))
    log(run / "scst" / "20260101_130000", (10, {"reward": 1}), (10, {"CIDEr_0.50": 0.5}))
    return run


def test_a_resumed_run_reads_as_one(run):
    stages = read_run(run)
    assert list(stages) == ["pretrain", "mle", "scst"]
    assert stages["pretrain"] == {"loss": {10: 9, 20: 8, 25: 5, 40: 4}, "mAP_0.50": {20: 0.1}}
    assert read_run(run / "scst") == {"scst": stages["scst"]}


def test_stages_line_up_across_runs(run):
    runs = {"short": {"mle": {"loss": {5: 2.0}}}, "full": read_run(run)}
    lines = draw_curves(runs, ["loss"]).axes[0].lines
    assert [list(line.get_xdata()) for line in lines[:3]] == [[45], [10, 20, 25, 40], [50]]


def test_the_command_draws_every_run_and_key(run, tmp_path):
    main(["plot-logs", str(run), str(run / "mle"), "--out", str(tmp_path / "curves.svg")])
    drawn = (tmp_path / "curves.svg").read_text()
    assert all(text in drawn for text in ("run $x^$/mle", "loss_caption", "reward", "CIDEr_0.50"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "absent: has no training log"),
        (["damaged"], "scalars.json: line 1"),
        (["--keys", "speed"], "There are CIDEr_0.50, loss"),
        (["--out", "curves.txt"], "must end in"),
    ],
)
def test_faults_are_named(arguments, cause, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log(tmp_path / "damaged" / "20260101_100000", (1, {"loss": "high"}))
    with pytest.raises(SystemExit, match=cause):
        main(["plot-logs", str(run), *arguments])
