"""Whichever way a checkpoint comes in, nothing in it runs."""

import pickle
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
import torch
from mmdet3d import apis
from mmengine.logging import HistoryBuffer

from tests.commands import refusal, vote2cap, write_config
from tests.file_server import file_server
from vote2cap_detr import Vote2CapInferencer
from vote2cap_detr.apis.loading import load_model
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.configs import read_config


class Call:
    """Unpickling it calls a function."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with file_server() as server:

        def serve(path):
            server.files[f"/{path.name}"] = path.read_bytes()
            return f"{server.url}/{path.name}"

        yield serve


@pytest.mark.parametrize("by_url", [False, True])
def test_no_entry_point_runs_a_pickle(rooms, tmp_path, serve, by_url, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # a common cure for mmengine
    path, marker = tmp_path / "theirs.pth", tmp_path / "ran"
    torch.save({"model": {}, "state_dict": {}, "meta": Call(Path.touch, marker)}, path)
    source, config = serve(path) if by_url else str(path), write_config(tmp_path, rooms)

    for arguments in (
        ["test", config, source],
        ["train", config, "--load-from", source],
        ["train", config, "--resume", source],
        ["convert-checkpoint", source, tmp_path / "out.pth"],
    ):
        assert f"{source}: not a checkpoint" in refusal(*arguments)
    for load in (
        load_model,
        Vote2CapInferencer,
        lambda source: apis.init_model(read_config(config), source, "cpu"),
    ):
        with pytest.raises(InputError, match=r"theirs\.pth: no"):
            load(source)
    assert not marker.exists()
    torch.load(path, weights_only=False)
    assert marker.exists()


def test_resuming_by_url_executes_no_config_text(rooms, tmp_path, serve):
    config, marker = write_config(tmp_path, rooms), tmp_path / "ran"
    vote2cap("train", config, "--stage", "pretrain")
    snapshot = load_from_local(tmp_path / "run/pretrain/iter_2.pth")
    text = f"x = open({str(marker)!r}, 'w').close()"
    snapshot["meta"].update(config=text, cfg=text)
    snapshot["message_hub"]["runtime_info"]["cfg"] = text
    torch.save(snapshot, tmp_path / "theirs.pth")

    url, folder = serve(tmp_path / "theirs.pth"), tmp_path / "other"
    vote2cap("train", config, "--stage", "pretrain", "--work-dir", folder, "--resume", url)
    assert (
        load_model(url).caption_head
        is Vote2CapInferencer(tmp_path / "theirs.pth").model.caption_head
    )
    assert (folder / "final.pth").exists()
    assert not marker.exists()
    with pytest.raises(InputError, match=r"theirs\.pth2: .*404"):
        load_model(url + "2")


@pytest.mark.parametrize(
    "content",
    [
        Call(getattr, HistoryBuffer, "__init__"),
        Call(getattr, np.ndarray, "max"),
        np.array([None]),
        np.zeros(1, [("field", object)]),
    ],
)
def test_attributes_and_arrays_of_objects_are_out_of_reach(tmp_path, content):
    torch.save({"content": content}, tmp_path / "a.pth")
    with pytest.raises(InputError, match="could run code"):
        load_from_local(tmp_path / "a.pth")


def test_an_array_cannot_be_laid_over_a_files_bytes(tmp_path):
    torch.save({"array": Call(np.ndarray, 1, "O", bytearray(8))}, tmp_path / "a.pth")
    assert load_from_local(tmp_path / "a.pth")["array"].dtype != object


@pytest.mark.parametrize("zipped", [True, False])
def test_numbers_and_histories_come_through(tmp_path, zipped):
    content = {"a": np.arange(6, dtype=np.int16).reshape(2, 3), "b": np.float32(2), "c": np.True_}
    saved = content | {"history": HistoryBuffer([1, 3], [1, 1])}
    torch.save(saved, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    loaded = load_from_local(tmp_path / "a.pth")
    assert loaded.pop("history").statistics("mean") == 2
    assert repr(loaded) == repr(content)


def test_a_file_from_before_archives_is_read_whole_and_runs_nothing(tmp_path):
    def save(content):
        torch.save(content, tmp_path / "a.pth", _use_new_zipfile_serialization=False)
        return tmp_path / "a.pth"

    grid = torch.arange(12.0).reshape(3, 4)
    tensors = {"grid": grid, "view": grid.T[1:], "none": torch.zeros(0), "one": torch.tensor(7)}
    tensors |= {str(kind): grid.to(kind) for kind in (torch.half, torch.double, torch.bool)}
    torch.testing.assert_close(load_from_local(path := save(tensors)), tensors, rtol=0, atol=0)
    whole = path.read_bytes()
    for length in range(len(whole) - 1, 0, -23):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            load_from_local(path)
    path.write_bytes(save({"none": torch.zeros(0)}).read_bytes()[:-1])
    with pytest.raises(InputError, match="damaged"):
        load_from_local(path)
    with pytest.raises(InputError, match="could run code"):
        load_from_local(save({"grid": grid, "meta": Call(Path.touch, tmp_path / "ran")}))
    assert not (tmp_path / "ran").exists()


def test_what_is_no_checkpoint_is_refused(tmp_path):
    torch.save({"zeros": torch.zeros(10**5)}, tmp_path / "plain")
    with (
        ZipFile(tmp_path / "plain") as plain,
        ZipFile(tmp_path / "bomb", "w", ZIP_DEFLATED) as bomb,
    ):
        for name in plain.namelist():
            bomb.writestr(name, plain.read(name))
    torch.save([1], tmp_path / "list")
    torch.save({"meta": 1}, tmp_path / "meta")
    (tmp_path / "empty").touch()
    (tmp_path / "pickle").write_bytes(pickle.dumps({}))
    for name in ("bomb", "list", "meta", "empty", "pickle"):
        with pytest.raises(InputError, match=f"{name}: not a checkpoint"):
            load_from_local(tmp_path / name)
