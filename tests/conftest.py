import gc
import gzip
import os
import runpy
import shutil
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, settings
from mmdet3d.registry import MODELS
from mmengine.registry import init_default_scope
from mmengine.runner import Runner

from tests.commands import vote2cap, write_config
from tests.filming import film, write_enet
from vote2cap_detr.checkpoints.contents import save_weights
from vote2cap_detr.datasets.converters import convert_scanrefer
from vote2cap_detr.datasets.rooms import generate_rooms
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.io.files import read_json, write_json
from vote2cap_detr.io.vocabulary import write_vocabulary
from vote2cap_detr.pretrained.conversion import convert_checkpoint
from vote2cap_detr.text import meteor
from vote2cap_detr.text.vocabulary import Vocabulary

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile(
    "quick",
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would search all that was imported


def pytest_unconfigure():
    gc.unfreeze()  # or Triton would list its objects as leaks


@pytest.fixture(scope="session")
def shared():
    """The folder of real scans and reference numbers, which may not be redistributed."""
    if not os.environ.get("VOTE2CAP_TEST_DATA"):
        pytest.skip("VOTE2CAP_TEST_DATA does not name the folder of real test data")
    return Path(os.environ["VOTE2CAP_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def authors_checkpoint(shared, tmp_path_factory):
    """The parity weights of version `v1` or `v2`, in the authors' format."""

    @cache
    def make(version):
        path = tmp_path_factory.mktemp("authors") / f"{version}.pth"
        with patch("sys.argv", ["make_checkpoint.py", version, str(path)]):
            runpy.run_path(str(shared / "parity/make_checkpoint.py"), run_name="__main__")
        return path

    return make


@pytest.fixture(scope="session")
def converted_checkpoint(shared, authors_checkpoint):
    @cache
    def convert(version):
        path = authors_checkpoint(version).with_name("converted.pth")
        vocabulary = shared / "data/meta/ScanRefer_vocabulary.json"
        convert_checkpoint(authors_checkpoint(version), path, vocabulary)
        return path

    return convert


@pytest.fixture(scope="session")
def rooms(tmp_path_factory):
    """A prepared folder of a few generated rooms."""
    raw, prepared = tmp_path_factory.mktemp("raw_rooms"), tmp_path_factory.mktemp("rooms")
    generate_rooms(raw, train=6, val=3, test=3, points=3000, workers=1)
    convert_scanrefer(raw, raw, prepared, workers=1)
    return prepared


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    """Two unprepared rooms, with `frames/` and a made-up `enet.pth`. Do not change it."""
    raw = tmp_path_factory.mktemp("filmed")
    generate_rooms(raw, train=1, val=1, test=0, points=4000, objects=4, workers=1)
    for mesh in raw.glob("scans/*/*.ply"):
        film(mesh, raw / "frames" / mesh.parent.name)
    write_enet(raw / "enet.pth")
    return raw


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """An untrained small captioner."""
    init_default_scope("mmdet3d")
    torch.manual_seed(0)
    model = MODELS.build(read_config("vote2cap_quickstart").model)
    model.caption_head.set_vocabulary(Vocabulary.from_descriptions([["a", "red", "chair", "."]]))
    path = tmp_path_factory.mktemp("tiny") / "tiny.pth"
    save_weights(model, path)
    return path


@pytest.fixture(scope="session")
def config(rooms, tmp_path_factory):
    return write_config(tmp_path_factory.mktemp("config"), rooms)


@pytest.fixture(scope="session")
def whole_run(config, tmp_path_factory):
    """The work directory of a run that nothing disturbed. Do not change it."""
    folder = tmp_path_factory.mktemp("whole run")
    vote2cap("train", config, "--work-dir", folder)
    return folder


@pytest.fixture
def run(whole_run, tmp_path):
    return shutil.copytree(whole_run, tmp_path / "run", ignore=shutil.ignore_patterns("2*"))


@pytest.fixture
def on(monkeypatch):
    """`on("before_train", action)` calls `action(runner)` there, ahead of the hooks."""
    actions = {}
    call_hook = Runner.call_hook

    def call(runner, moment, **kwargs):
        if moment in actions:
            actions[moment](runner)
        call_hook(runner, moment, **kwargs)

    monkeypatch.setattr(Runner, "call_hook", call)
    return actions.__setitem__


@pytest.fixture(scope="session")
def other_words(rooms, tmp_path_factory):
    """The same rooms, in which everything is a gurney."""
    folder = shutil.copytree(rooms, tmp_path_factory.mktemp("other words") / "data")
    sentence = ["a", "hospital", "gurney"]
    for path in (folder / f"scanrefer_{split}.json" for split in ("train", "val", "test")):
        index = read_json(path)
        for item in (item for scan in index["data_list"] for item in scan["objects"]):
            item["descriptions"] = [sentence]
        write_json(path, index)
    write_vocabulary(folder / "scanrefer_vocabulary.json", Vocabulary.from_descriptions([sentence]))
    return folder


@pytest.fixture
def without_picture(monkeypatch):
    """Drawing a scan's real picture takes a second."""
    blank = np.zeros((4, 4, 3), np.uint8)
    monkeypatch.setattr("vote2cap_detr.visualization.visualizer.draw_picture", lambda *_: blank)


@pytest.fixture
def small_table(monkeypatch, tmp_path):
    """In place of METEOR's paraphrases, which take seconds to read."""
    pairs = [("next to", "beside"), ("us", "american"), ("t shirt", "top"), ("eur", "000")]
    path = tmp_path / "table.gz"
    path.write_bytes(gzip.compress("".join(f"1e-3\n{a}\n{b}\n" for a, b in pairs).encode()))
    monkeypatch.setattr(meteor, "_table", lambda: path)
    return path
