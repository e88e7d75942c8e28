import os
import resource
import shutil
import zlib

import numpy as np
import pytest
from mmengine.config import Config

from tests.commands import (
    STAGES,
    assert_same_results,
    checkpoint_bytes,
    logged,
    refusal,
    vote2cap,
    write_config,
)
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.datasets.converters import convert_scanrefer
from vote2cap_detr.datasets.rooms import generate_rooms
from vote2cap_detr.engine.staged_runner import StagedRunner
from vote2cap_detr.io.files import read_json, write_json


def rewind(run, stage, *lost):
    """Leave what a run would have that ended in `stage`."""
    for later in STAGES[STAGES.index(stage) + 1 :]:
        shutil.rmtree(run / later)
    for name in lost:
        (run / stage / name).unlink()


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def blank(path):
    """As a crashed file system leaves a file: of the right size, with a hole."""
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(4096))


def trained_iterations(run):
    return [(stage, row["iter"]) for stage in STAGES for row in logged(run / stage) if "lr" in row]


@pytest.mark.parametrize("damage", [cut, blank])
def test_a_damaged_snapshot_gives_way_to_the_one_before(config, whole_run, run, damage, capsys):
    rewind(run, "scst", "finished.json")
    damage(run / "scst/iter_4.pth")
    vote2cap("train", config, "--work-dir", run, "--resume")
    assert "iter_4.pth: not a checkpoint, damaged" in capsys.readouterr().out
    assert trained_iterations(run) == [("scst", 3), ("scst", 4)]
    assert_same_results(run, whole_run)


def test_without_a_whole_snapshot_nothing_starts_anew_unasked(config, run):
    rewind(run, "scst", "finished.json", "iter_2.pth")
    cut(run / "scst/iter_4.pth")
    assert "no whole iter_N.pth" in refusal("train", config, "--work-dir", run, "--resume")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("scst/best.pth", cut),
        ("scst/best.pth", os.unlink),
        ("scst/finished.json", cut),
        ("scst/finished.json", os.unlink),
        ("final.pth", os.unlink),
        ("final.pth", cut),
    ],
)
def test_lost_results_come_back_without_training(config, whole_run, run, name, damage):
    damage(run / name)
    vote2cap("train", config, "--work-dir", run, "--resume")
    assert trained_iterations(run) == []
    assert_same_results(run, whole_run)


def test_an_earlier_best_comes_back_from_a_later_snapshot(config, tmp_path, on):
    def favour_the_first_validation(runner):
        runner.val_evaluator.evaluate = lambda size: {"mAP_0.01": 1 / runner.iter}

    on("before_val", favour_the_first_validation)
    arguments = ["train", config, "--work-dir", tmp_path, "--stage", "pretrain", "--resume"]
    vote2cap(*arguments, "--cfg-options", "default_hooks.checkpoint.max_keep_ckpts=1")
    assert not (tmp_path / "pretrain/iter_2.pth").exists()
    blank(tmp_path / "pretrain/best.pth")
    (tmp_path / "final.pth").unlink()
    vote2cap(*arguments)
    assert load_from_local(tmp_path / "final.pth")["meta"]["iter"] == 2


def test_an_older_snapshot_continues_only_in_another_folder(config, whole_run, run, tmp_path):
    older = ["--resume", run / "mle/iter_2.pth"]
    assert "iter_4.pth would be overwritten" in refusal("train", config, "--work-dir", run, *older)
    weights_only = ["--resume", run / "mle/best.pth"]
    assert "cannot be resumed" in refusal("train", config, "--work-dir", run, *weights_only)

    vote2cap("train", config, "--work-dir", tmp_path / "branch", *older)
    assert trained_iterations(tmp_path / "branch")[:3] == [("mle", 3), ("mle", 4), ("scst", 1)]
    assert_same_results(tmp_path / "branch", whole_run, STAGES[1:])


def test_half_written_files_are_removed(config, run):
    leftovers = [run / ".partial-7-final.pth", run / "mle/.partial-7-iter_6.pth"]
    for path in leftovers:
        path.touch()
    vote2cap("train", config, "--work-dir", run, "--resume")
    assert not list(run.rglob(".partial-*"))


def test_a_disk_that_takes_no_more_leaves_the_last_good_state(config, whole_run, run):
    rewind(run, "scst", "finished.json", "iter_4.pth")
    before = checkpoint_bytes(run)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = (run / "scst/iter_2.pth").stat().st_size - 10_000
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        message = refusal("train", config, "--work-dir", run, "--resume")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "iter_4.pth: cannot be saved" in message
    assert checkpoint_bytes(run).keys() == before.keys()

    vote2cap("train", config, "--work-dir", run, "--resume")
    assert_same_results(run, whole_run)


def test_an_old_snapshot_goes_only_once_the_new_one_is_on_disk(config, tmp_path, monkeypatch):
    present = []
    monkeypatch.setattr(os, "fsync", lambda _: present.append(sorted(tmp_path.rglob("*iter_*"))))
    options = ["--cfg-options", "default_hooks.checkpoint.max_keep_ckpts=1"]
    vote2cap("train", config, "--work-dir", tmp_path, "--stage", "pretrain", *options)
    names = [[path.name for path in paths] for paths in present]
    written = names.index([f".partial-{os.getpid()}-iter_4.pth", "iter_2.pth"])
    assert names[written + 1 : written + 3] == [["iter_2.pth", "iter_4.pth"], ["iter_4.pth"]]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("train_dataloader.batch_size=4", "batch_size was 2, and is now 4"),
        ("train_cfg.max_iters=2", "max_iters was 4"),
        ("optim_wrapper.optimizer.lr=1e-5", "lr was 0.0005"),
        ("optim_wrapper.accumulative_counts=2", "accumulative_counts was unset"),
        ("auto_scale_lr.enable=True", "enable was False"),
        ("model.encoder.dropout=0", "dropout was 0.1"),
        ("default_hooks.checkpoint.save_best=mAR_0.01", "save_best was 'mAP_0.01'"),
        ("randomness.seed=9", "seed was 0"),
        ("val_dataloader.dataset.split=test", "val_dataloader was scannet_val.json"),
    ],
)
@pytest.mark.parametrize("finished", [False, True])
def test_a_run_cannot_change_its_recipe_as_it_resumes(config, run, option, cause, finished):
    if not finished:
        rewind(run, "pretrain", "finished.json", "iter_4.pth")
    before = checkpoint_bytes(run)
    assert cause in refusal("train", config, "--work-dir", run, "--resume", "--cfg-options", option)
    assert checkpoint_bytes(run) == before


def test_data_may_move_but_not_change_as_a_run_resumes(config, run, whole_run, rooms, tmp_path):
    rewind(run, "scst", "finished.json", "iter_4.pth")
    data = shutil.copytree(rooms, tmp_path / "moved")
    arguments = ["train", config, "--work-dir", run, "--resume", "--data-root", data, "--no-amp"]
    vote2cap(*arguments, "--cfg-options", "train_dataloader.num_workers=1")
    assert_same_results(run, whole_run)
    shutil.copy(data / "scanrefer_val.json", data / "scanrefer_train.json")
    assert "mle/best.pth: its index of train_dataloader was" in refusal(*arguments)


def test_a_run_resumes_on_data_that_only_gained_checksums(rooms, tmp_path):
    data = shutil.copytree(rooms, tmp_path / "data")
    path = data / "scannet_train.json"
    index, without = read_json(path), read_json(path)
    for scan in without["data_list"]:
        del scan["checksums"]
    write_json(path, without)
    command = ["train", write_config(tmp_path, data, 2), "--stage", "pretrain"]
    vote2cap(*command)
    write_json(path, index)
    vote2cap(*command, "--resume")

    command += ["--work-dir", tmp_path / "later"]
    vote2cap(*command)
    scan = index["data_list"][0]
    file = data / f"points/{scan['scan_id']}.bin"
    (np.fromfile(file, "<f4") + np.float32(0.001)).tofile(file)
    scan["checksums"]["points"] = zlib.crc32(file.read_bytes())
    write_json(path, index)
    assert "checksum list" in refusal(*command, "--resume")


def test_converting_again_between_two_stages_stops_the_run(tmp_path, monkeypatch):
    raw, data, finish = tmp_path / "raw", tmp_path / "data", StagedRunner._finish

    def convert(seed):
        convert_scanrefer(raw, raw, data, max_points=2000, seed=seed, workers=1)

    generate_rooms(raw, train=2, val=1, test=1, points=3000, workers=1)
    convert(seed=0)
    command = ["train", write_config(tmp_path, data, 2), "--stage", "pretrain", "mle"]
    with monkeypatch.context() as patch:
        patch.setattr(StagedRunner, "_finish", lambda *args: (finish(*args), convert(seed=1)))
        assert "the scan train0000_00 has changed since the run began" in refusal(*command)
    assert not (tmp_path / "run/mle").exists()

    convert(seed=0)
    vote2cap(*command, "--resume")
    assert (tmp_path / "run/mle/best.pth").exists()


def test_a_run_that_drew_its_seed_keeps_it(config, tmp_path):
    options = ["--resume", "--cfg-options", "randomness.seed=None"]
    vote2cap("train", config, "--work-dir", tmp_path / "whole", *options)
    run = shutil.copytree(tmp_path / "whole", tmp_path / "run")
    rewind(run, "scst", "finished.json", "iter_4.pth")
    vote2cap("train", config, "--work-dir", run, *options)
    assert_same_results(run, tmp_path / "whole")


def test_a_later_stage_may_have_settings_of_its_own(config, run):
    rewind(run, "mle")
    options = ["--resume", "--stage", "scst", "--cfg-options", "train_dataloader.batch_size=3"]
    vote2cap("train", config, "--work-dir", run, *options)
    assert (run / "scst/finished.json").exists()


def test_best_weights_without_a_snapshot_are_not_overwritten(config, run):
    rewind(run, "mle", "finished.json", "iter_2.pth", "iter_4.pth")
    before = checkpoint_bytes(run)
    assert "no whole iter_N.pth" in refusal("train", config, "--work-dir", run, "--resume")
    assert checkpoint_bytes(run) == before


def test_a_run_resumes_if_killed_between_validation_and_snapshot(config, whole_run, tmp_path, on):
    def crash(runner):
        if runner.iter == 2:
            raise MemoryError

    arguments = ["train", config, "--work-dir", tmp_path, "--resume"]
    arguments += ["--cfg-options", "default_hooks.checkpoint.interval=100"]
    on("before_train_iter", crash)
    with pytest.raises(MemoryError):
        vote2cap(*arguments)
    on("before_train_iter", lambda runner: None)
    vote2cap(*arguments)
    assert_same_results(tmp_path, whole_run)


def test_a_dumped_config_whose_stages_were_sorted_is_refused(config, tmp_path):
    Config.fromfile(config).dump(tmp_path / "dumped.py")
    assert "Reorder `stages`" in refusal("train", tmp_path / "dumped.py")
