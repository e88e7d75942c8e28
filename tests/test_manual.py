"""The examples in docs/architecture.md, run as they stand on a small stand-in for their base."""

import re
import shlex
import shutil
from copy import deepcopy

import pytest

from tests.commands import logged, vote2cap, weights
from tests.small_runs import ROOT
from vote2cap_detr.io.files import read_json

MANUAL = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


@pytest.fixture
def follow(config, whole_run, rooms, tmp_path, monkeypatch):
    """Writes a section's files and runs its commands. Gives the work directory."""
    (tmp_path / "configs").mkdir()
    shutil.copy(config, tmp_path / "configs/vote2cap_scanrefer.py")
    shutil.copy(whole_run / "final.pth", tmp_path / "old.pth")
    shutil.copy(min(rooms.glob("points/*.bin")), tmp_path / "room.bin")
    monkeypatch.chdir(tmp_path)

    def run(title):
        section = MANUAL.partition(f"### {title}\n")[2].partition("\n##")[0]
        for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", section, re.DOTALL):
            (tmp_path / name).write_text(code)
        monkeypatch.syspath_prepend(tmp_path)
        for command in re.findall(r"^PYTHONPATH=\. vote2cap (.*)", section, re.MULTILINE):
            vote2cap(
                *shlex.split(command), *["--work-dir", "run"] * (not command.startswith("cap"))
            )
        return tmp_path / "run"

    return run


def test_a_new_decoder_layer_starts_from_old_weights(follow, whole_run, on, capsys):
    starts = []
    on("before_train", lambda runner: starts.append(deepcopy(runner.model.state_dict())))
    run = follow("A new decoder layer, started from old weights")
    old, gate = weights(whole_run / "final.pth"), "bbox_head.decoder.layers.0.gate"
    assert {name for name in starts[0] if name not in old} == {gate}
    assert all(starts[0][name].equal(old[name]) for name in old if name != "_extra_state")
    assert not weights(run / "final.pth")[gate].equal(starts[0][gate])
    assert f"Warm start, new: {gate}" in capsys.readouterr().out
    assert read_json("captions/room.json")["objects"]


def test_an_extra_loss(follow, whole_run):
    first, usual = (logged(run / "pretrain")[0] for run in (follow("An extra loss"), whole_run))
    assert first["loss_volume"] > 0
    assert first["loss"] == pytest.approx(usual["loss"] + first["loss_volume"])


def test_another_reward(follow, on):
    rewards = []
    on("before_train", lambda runner: rewards.append(runner.model.objective.reward))
    rows = logged(follow("Another reward") / "scst")
    assert any(row.get("loss_scst") for row in rows)
    short, long = rewards[0]([[["zzz"], ["zzz"] * 11]], [[["chair"]]])[0]
    assert short - long == pytest.approx(0.1, abs=1e-3)


def test_another_detector_under_the_captioner(follow):
    run = follow("Another detector under the captioner")
    assert "loss_caption" in logged(run / "mle")[0]
    assert "bbox_head.outputs.weight" in weights(run / "final.pth")
    assert "CIDEr_0.50" in read_json(run / "metrics.json")


def test_another_captioner(follow):
    assert "loss_caption" in logged(follow("Another captioner") / "mle")[0]


def test_a_metric(follow):
    assert 0 < read_json(follow("A metric") / "metrics.json")["caption_length"] < 6
