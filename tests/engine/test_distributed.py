"""Two CPU ranks on loopback, started by the scripts that users run."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.hooks import Hook

from tests.small_runs import ROOT, save_config, small_config
from vote2cap_detr.apis.testing import evaluate
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.datasets.prepared import PreparedFolder, read_index
from vote2cap_detr.engine.runners import open_runner, stage_config
from vote2cap_detr.io.files import read_json, write_json

STAGES = ("pretrain", "mle", "scst")
WITH_DDP = {
    "stock loop": ["optim_wrapper.type=OptimWrapper", "train_cfg.type=IterBasedTrainLoop"],
    "our loop": ["model_wrapper_cfg.type=MMDistributedDataParallel"],
}


def run_script(name, *arguments, **variables):
    return run_command(["bash", ROOT / "tools" / name, *map(str, arguments)], **variables)


def run_command(command, **variables):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "CUDA_VISIBLE_DEVICES": "",
        "MASTER_ADDR": "127.0.0.1",
        "PORT": str(port),
    }
    done = subprocess.run(
        command, env=environment | variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_same_weights(first, second):
    torch.testing.assert_close(dict(first), dict(second), rtol=0, atol=0)


@pytest.fixture(scope="module")
def uneven_rooms(rooms, tmp_path_factory):
    """Of the four training scans, one has no box and one has no description."""
    folder = PreparedFolder(tmp_path_factory.mktemp("uneven") / "data")
    shutil.copytree(rooms, folder.root)
    for source in ("scannet", "scanrefer"):
        index = read_index(folder.index(source, "train"))
        empty, silent, *_ = index["data_list"] = index["data_list"][:4]
        empty.update(objects=[], checksums={})
        folder.instances(empty["scan_id"]).write_bytes(bytes(4 * empty["num_points"]))
        for item in silent["objects"]:
            item["descriptions"] = []
        write_json(folder.index(source, "train"), index)
    return folder.root


@pytest.fixture(scope="module")
def trained(uneven_rooms, tmp_path_factory):
    """A config file, and its run on two ranks. With one scan a batch, each stage is two epochs."""
    folder = tmp_path_factory.mktemp("two ranks")
    config = small_config("vote2cap_pp_scanrefer", uneven_rooms, folder / "run", iterations=4)
    for stage in config.stages.values():
        stage.train_dataloader.batch_size = 1
    config.train_cfg.val_interval = config.default_hooks.checkpoint.interval = 2
    config.custom_imports.imports.append("tests.engine.rank_recorder")
    config.custom_hooks.append(dict(type="RankRecorder"))
    path = save_config(config, folder / "config.py")
    run_script("dist_train.sh", path, 2)
    return path, folder / "run"


@pytest.fixture(scope="module")
def further_runs(trained, tmp_path_factory):
    """Their work directories' parent. One pair of ranks runs them all."""
    (config, whole), folder = trained, tmp_path_factory.mktemp("further")
    shutil.copytree(whole / "pretrain", folder / "resumed/pretrain")
    (folder / "resumed/mle").mkdir()
    shutil.copy(whole / "mle/iter_2.pth", folder / "resumed/mle")
    runs = {"resumed": ["--resume"]} | {name: ["--cfg-options", *x] for name, x in WITH_DDP.items()}
    commands = [
        ["train", config, "--launcher", "pytorch", "--work-dir", str(folder / name), *options]
        for name, options in runs.items()
    ]
    launch = "python -m torch.distributed.run --nproc-per-node=2 --master-port=$PORT"
    run_command(["bash", "-c", f'{launch} -m tests.engine.in_turn "$0"', json.dumps(commands)])
    return folder


@pytest.mark.parametrize("stage", STAGES)
def test_ranks_end_with_the_same_weights_and_buffers(trained, stage):
    first, second = (torch.load(trained[1] / stage / f"rank{rank}.pt") for rank in range(2))
    assert_same_weights(first["weights"], second["weights"])
    halfway = load_from_local(trained[1] / stage / "iter_2.pth")["state_dict"]
    assert any(not value.equal(halfway[name]) for name, value in first["weights"].items())

    assert first["steps"] != second["steps"]
    steps = first["steps"] + second["steps"]
    assert all(step["finite"] for step in steps)
    assert any(step["boxes"] == 0 for step in steps)
    if stage != "pretrain":
        assert any(step["boxes"] > 0 and step["described"] == 0 for step in steps)


def test_a_resumed_run_ends_as_one_that_never_stopped(trained, further_runs):
    whole, resumed = trained[1], further_runs / "resumed"
    assert len(torch.load(resumed / "mle/rank1.pt")["steps"]) == 2
    for record in ("mle/rank0.pt", "mle/rank1.pt", "scst/rank0.pt", "scst/rank1.pt"):
        assert_same_weights(*(torch.load(run / record)["weights"] for run in (whole, resumed)))


def test_one_rank_and_two_give_the_same_results_on_three_scans(trained, uneven_rooms, tmp_path):
    weights = trained[1] / "final.pth"
    # An untrained model finds nothing at the usual thresholds, and zeros would agree anyhow.
    alone = small_config("vote2cap_pp_scanrefer", uneven_rooms, tmp_path / "1")
    for metric in alone.test_evaluator:
        metric["iou_thresholds"] = [0.01]
    config = save_config(alone, tmp_path / "config.py")
    run_script("dist_test.sh", config, weights, 2, "--work-dir", tmp_path / "2")
    metrics = evaluate(alone, str(weights))
    assert metrics["mAP_0.01"] > 0
    assert metrics["matched_0.01"] > 0
    assert read_json(tmp_path / "2/metrics.json") == metrics
    assert len(read_json(tmp_path / "2/predictions.json")["scans"]) == 3


@pytest.mark.parametrize("name", WITH_DDP)
def test_ddp_keeps_the_ranks_together_through_all_stages(further_runs, name):
    for stage in (further_runs / name / each for each in STAGES):
        first, second = (torch.load(stage / f"rank{rank}.pt") for rank in range(2))
        assert first["wrapper"] == "MMDistributedDataParallel"
        assert first["steps"] != second["steps"]
        assert_same_weights(first["weights"], second["weights"])
        halfway = load_from_local(stage / "iter_2.pth")["state_dict"]
        assert any(not value.equal(halfway[name]) for name, value in first["weights"].items())


class RateRecorder(Hook):
    def __init__(self):
        self.rates = []

    def before_train_iter(self, runner, **_):
        self.rates.append([group["lr"] for group in runner.optim_wrapper.optimizer.param_groups])


@pytest.mark.parametrize("ratio", [0.25, 2])
def test_scaled_rates_keep_the_schedules_shape(rooms, tmp_path, ratio):
    config = small_config("vote2cap_scanrefer", rooms, tmp_path, iterations=3)
    config.auto_scale_lr.enable = True
    config.stages.mle.train_dataloader.batch_size = int(8 * ratio)
    recorder = RateRecorder()
    with open_runner(stage_config(config, "mle")) as runner:
        runner.register_hook(recorder)
        runner.train()
    captioner, detector = np.transpose(recorder.rates) / ratio
    np.testing.assert_allclose(captioner, 1e-6 + (1e-4 - 1e-6) * np.array([1, 0.75, 0.25]))
    np.testing.assert_allclose(detector, 1e-6)


@pytest.mark.parametrize(
    ("tool", "arguments"), [("train", ["--work-dir", "a b"]), ("test", ["a b"])]
)
def test_slurm_scripts_pass_their_arguments_on(tmp_path, tool, arguments):
    (tmp_path / "srun").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    options = ["--cfg-options", "model.classes=[pallet truck]"]
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "GPUS": "4", "SRUN_ARGS": "-t 5"}
    output = run_script(f"slurm_{tool}.sh", "gpu", "job", "c.py", "a b", *options, **variables)
    request, command = (part.splitlines() for part in output.split("python\n-u\n"))
    assert {"--partition=gpu", "--ntasks=4", "--gres=gpu:4", "-t", "5"} <= set(request)
    script = str(ROOT / f"tools/{tool}.py")
    assert command == [script, "c.py", *arguments, *options, "--launcher", "slurm"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_slurm_script_lets_the_tasks_save(tmp_path, number):
    """As srun does, this one dies of SIGTERM, and passes on only SIGUSR1."""
    saving = "trap 'sleep 0.2; echo saved; exit 138' USR1"
    waiting = "echo started; for _ in $(seq 100); do sleep 0.05; done"
    (tmp_path / "srun").write_text(f"#!/bin/sh\n{saving}\n{waiting}\n")
    (tmp_path / "srun").chmod(0o755)
    with subprocess.Popen(
        ["bash", ROOT / "tools/slurm_train.sh", "gpu", "job", "c.py", "run"],
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        process_group=0,
        # A background job would ignore it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as script:
        assert script.stdout.readline() == b"started\n"
        os.killpg(script.pid, number)
        assert script.wait(timeout=30) == 128 + number
        os.set_blocking(script.stdout.fileno(), False)  # it must have been said by now
        assert script.stdout.read() == b"saved\n"
