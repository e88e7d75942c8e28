"""Made-up weights, converted and run on a generated room, give the numbers in expected.json.

Those come from code that passed the parity tests. A change to them is a change to what the
authors' weights compute. If the generated rooms have changed, write the file again with
VOTE2CAP_WRITE_EXPECTED=1, from a commit that passes those tests.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from mmdet3d.registry import DATASETS, TASK_UTILS
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope

from tests.commands import refusal, vote2cap
from tests.pretrained import made_up
from vote2cap_detr.apis.loading import load_model
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.io.vocabulary import read_vocabulary, write_vocabulary
from vote2cap_detr.text.vocabulary import Vocabulary

EXPECTED = Path(__file__).with_name("expected.json")


@pytest.fixture
def convert(rooms, tmp_path):
    words = [*read_vocabulary(rooms / "scanrefer_vocabulary.json").words]
    words += [f"word{number}" for number in range(made_up.NUM_WORDS - len(words))]
    write_vocabulary(tmp_path / "words.json", Vocabulary(words))
    np.savez(tmp_path / "means.npz", np.linspace(0.3, 2, 54).reshape(18, 3))

    def command(name):
        if name == "votenet":
            content, option = made_up.scan2cap_votenet(), ["--mean-sizes", tmp_path / "means.npz"]
        else:
            content = made_up.authors_checkpoint(plus_plus=name == "++")
            option = ["--vocabulary", tmp_path / "words.json"]
        torch.save(content, tmp_path / "in.pth")
        return ["convert-checkpoint", tmp_path / "in.pth", tmp_path / "out.pth", *option]

    return command


@torch.no_grad()
def outputs(model, rooms):
    init_default_scope("mmdet3d")
    config = read_config("vote2cap_scanrefer").train_dataloader.dataset
    del config.pipeline[2:-1]
    scan = DATASETS.build({**config, "data_root": rooms})[0]
    truth = scan["data_samples"].gt_instances_3d
    truth.descriptions = [texts[:1] for texts in truth.descriptions]
    data = model.data_preprocessor(pseudo_collate([scan]))
    detections = model(**data, mode="tensor")
    found = {"logits": detections.logits[-1, 0, 0], "boxes": detections.boxes[-1, 0, :2].flatten()}
    objective = "MLEObjective" if model.caption_head else "DetectionObjective"
    model.objective = TASK_UTILS.build(dict(type=objective, model=model))
    return {name: value.tolist() for name, value in (found | model(**data, mode="loss")).items()}


@pytest.mark.parametrize("name", ["first", "++", "votenet"])
def test_outputs_stay_as_they_are(convert, rooms, tmp_path, name):
    vote2cap(*convert(name))
    found = outputs(load_model(tmp_path / "out.pth", "cpu"), rooms)
    expected = json.loads(EXPECTED.read_text())
    if os.environ.get("VOTE2CAP_WRITE_EXPECTED"):
        rounded = {key: np.round(value, 5).tolist() for key, value in found.items()}
        EXPECTED.write_text(json.dumps(expected | {name: rounded}, indent=1) + "\n")
    assert found.keys() == expected[name].keys()
    for key, value in found.items():
        assert value == pytest.approx(expected[name][key], rel=1e-3, abs=1e-3), key


def test_votenet_needs_its_mean_sizes(convert, tmp_path):
    command = convert("votenet")
    assert "--mean-sizes FILE" in refusal(*command[:3])
    assert "words.json: not an NPZ" in refusal(*command[:4], tmp_path / "words.json")
    np.savez(tmp_path / "means.npz", np.ones((10, 3)))
    assert "each of 18 classes" in refusal(*command)
    assert not (tmp_path / "out.pth").exists()
