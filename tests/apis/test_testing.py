"""`vote2cap test`, and the commands that read what it writes."""

import shutil
from functools import partial
from statistics import mean, stdev

import numpy as np
import pytest
from PIL import Image

from tests.small_runs import save_config, small_config
from vote2cap_cli import main
from vote2cap_detr.datasets.prepared import PreparedFolder, read_index
from vote2cap_detr.engine import StagedRunner
from vote2cap_detr.io.files import read_json, write_json
from vote2cap_detr.scoring.offline import read_run
from vote2cap_detr.text import meteor


@pytest.fixture(scope="module")
def trained(rooms, tmp_path_factory):
    """The folder of a run, and of its `config.py`."""
    folder = tmp_path_factory.mktemp("trained")
    config = small_config("vote2cap_scanrefer", rooms, folder)
    config.model.bbox_head.decoder.num_layers = 3
    for metric in [*config.test_evaluator, *config.stages.pretrain.test_evaluator]:
        metric["iou_thresholds"] = [0.01, 0.25]  # so young a model scores only at the first
    config.default_hooks.logger.interval = 1
    save_config(config, folder / "config.py")
    StagedRunner(config).train()
    return folder


@pytest.fixture
def command(trained, tmp_path):
    def run(*options, weights="final.pth"):
        arguments = [trained / "config.py", trained / weights, "--work-dir", tmp_path, *options]
        main(["test", *map(str, arguments)])
        return read_json(tmp_path / "metrics.json")

    return run


def test_batch_size_and_workers_change_no_metric(command):
    metrics = command()
    assert metrics["mAP_0.01"] > 0
    assert metrics["ROUGE-L_0.01"] > 0
    options = ["test_dataloader.batch_size=1", "test_dataloader.num_workers=1"]
    assert command("--cfg-options", *options) == metrics


def test_seeds_give_the_mean_and_spread_of_single_samplings(command):
    seed = "test_dataloader.dataset.pipeline.2.seed"
    singles = [command("--cfg-options", f"{seed}={n}")["mAP_0.01"] for n in range(2)]
    summary = command("--seeds", 2)
    assert summary["mAP_0.01"] == mean(singles)
    assert summary["mAP_0.01_std"] == stdev(singles) > 0


def test_a_detector_is_scored_layer_by_layer(command):
    detector = partial(command, weights="pretrain/best.pth")
    plain, metrics = detector("--stage", "pretrain"), detector("--stage", "pretrain", "--per-layer")
    assert plain.items() < metrics.items()
    assert {key.split("_")[0] for key in metrics.keys() - plain.keys()} == {"layer0", "layer1"}
    with pytest.raises(SystemExit, match="--stage pretrain"):
        detector()


def test_scoring_the_predictions_again_gives_the_same_table(command, rooms, tmp_path, capsys):
    direct = command("--benchmark")
    offline = tmp_path / "offline"
    options = ["--data-root", rooms, "--work-dir", offline, "--metrics", "ROUGE-L", "--benchmark"]
    main(["score", *map(str, [tmp_path / "predictions.json", *options])])
    again = read_json(offline / "metrics.json")
    for key in ("mAP_0.25", "ROUGE-L_0.25", "ROUGE-L_F1_0.25"):
        assert again[key] == direct[key]
    main(["make-table", f"Run={tmp_path}", f"Run={offline}", "--columns", "ROUGE-L_0.25"])
    assert f"| Run | 2 | {100 * direct['ROUGE-L_0.25']:.2f} ± 0.00 |" in capsys.readouterr().out


@pytest.mark.usefixtures("small_table")
def test_meteor_has_all_its_work_before_the_model_finishes(command, on, monkeypatch):
    asked, ahead = [], []
    ask = meteor._Aligner.ask
    monkeypatch.setattr(meteor._Aligner, "ask", lambda *args: asked.append(args) or ask(*args))
    on("after_test_iter", lambda runner: ahead.append(len(asked)))
    options = ["test_evaluator.1.metrics=METEOR", "test_dataloader.batch_size=2"]
    assert command("--cfg-options", *options)["METEOR_0.01"] > 0
    assert ahead == [1, 2]
    work = [{(aligner, request) for request in requests} for aligner, requests in asked]
    assert set.union(*work[2:]) == set.union(*work[:2])


def test_results_say_what_they_are_of(command, trained, rooms, tmp_path):
    assert "seen_in_training" not in command()
    for option in ("train_dataloader.dataset.split=val", "test_dataloader.dataset.split=train"):
        assert command("--cfg-options", option)["seen_in_training"] == 1
    provenance = read_json(tmp_path / "provenance.json")
    assert provenance == dict(
        checkpoint=str(trained / "final.pth"),
        config=str(trained / "config.py"),
        oracle=False,
        data_root=str(rooms),
        source="scanrefer",
        split="train",
        scans=6,
        scans_in_training=6,
    )
    assert read_run(tmp_path, rooms).provenance.items() > provenance.items()


@pytest.mark.parametrize("failure", [["--stage", "typo"], ["--data-root", "nowhere"], []])
def test_a_failed_test_leaves_no_results_to_be_taken_for_its_own(command, tmp_path, failure):
    for name in ("metrics.json", "predictions.json"):
        write_json(tmp_path / name, {"mAP_0.50": 0.5})
    with pytest.raises(SystemExit):
        command(*failure, weights="absent.pth")
    assert not list(tmp_path.glob("*.json"))
    assert read_json(tmp_path / "metrics.json.old") == {"mAP_0.50": 0.5}


def test_the_oracle_captions_every_true_box(command, rooms, tmp_path):
    assert command("--oracle")["matched_0.25"] == 1
    run = read_run(tmp_path, rooms)
    assert "true boxes were given" in run.notes[0]
    for scan in run.scans:
        assert scan.objects.boxes == pytest.approx(scan.truth.boxes, abs=1e-5)
        assert len(scan.objects.captions) == len(scan.truth.boxes)


def test_the_queries_are_drawn_on_request(command, tmp_path):
    def red_pixels(*options):
        first = ["--cfg-options", "default_hooks.visualization.max_scans=1"]
        command("--show-dir", tmp_path, *options, *first)
        [picture] = tmp_path.glob("*.png")
        return (np.asarray(Image.open(picture)) == (230, 0, 40)).all(axis=2).sum()

    assert red_pixels() == 0
    assert red_pixels("--show-queries") > 12 * 10


def test_the_logs_of_a_real_run_are_drawn(trained, tmp_path):
    main(["plot-logs", str(trained), "--out", str(tmp_path / "curves.svg")])
    drawn = (tmp_path / "curves.svg").read_text(encoding="utf-8")
    for word in ("pretrain", "mle", "scst", "loss_caption", "reward", "CIDEr_0.50"):
        assert f"<!-- {word} -->" in drawn


def test_a_submission_of_unlabelled_scans_leaves_the_scores_alone(command, rooms, tmp_path):
    folder = PreparedFolder(shutil.copytree(rooms, tmp_path / "data"))
    index = read_index(folder.index("scanrefer", "test"))
    for scan in index["data_list"]:
        scan.update(labelled=False, objects=[])
    write_json(folder.index("scanrefer", "test"), index)
    metrics, predictions = command(), (tmp_path / "predictions.json").read_bytes()

    options = ["--data-root", folder.root, "--show-dir", tmp_path / "shown"]
    options += ["--cfg-options", "default_hooks.visualization.max_scans=1"]
    assert command("--submission", tmp_path / "out.zip", *options) == metrics
    assert (tmp_path / "predictions.json").read_bytes() == predictions
    submitted = [scan.scan_id for scan in read_run(tmp_path / "out.zip", rooms, split="test").scans]
    assert submitted == [scan["scan_id"] for scan in index["data_list"]]
    shown = sorted(path.name for path in (tmp_path / "shown").iterdir())
    assert shown == ["test0000_00.html", "test0000_00.png"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--seeds", "0"], "at least 1"),
        (["--show-queries"], "needs --show-dir"),
        (["--submission", "out.zip", "--seeds", "2"], "scores nothing"),
        (["--submission", "out.json"], "must end in .zip"),
    ],
)
def test_senseless_options_are_refused(command, options, cause):
    with pytest.raises(SystemExit, match=cause):
        command(*options)
