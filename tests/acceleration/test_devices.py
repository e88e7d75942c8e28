"""Machines unlike this one, as torch describes them."""

import pytest
import torch

from vote2cap_detr.acceleration import devices
from vote2cap_detr.errors import InputError


@pytest.fixture
def warnings(monkeypatch, tmp_path):
    """Of a machine on which CUDA does not start."""
    said = []
    monkeypatch.setattr(devices, "print_log", lambda message, *_: said.append(message))
    monkeypatch.setattr(devices, "get_device", lambda: "cpu")
    monkeypatch.setattr(devices, "_DRIVER_FILES", [tmp_path / "nvidiactl"])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return said


@pytest.mark.parametrize(
    ("cuda", "visible", "cause"),
    [
        (None, None, "lacks CUDA"),
        ("13.0", None, "whl/cu126"),
        ("13.0", "", "hides the GPU"),
        ("13.0", "7", "names no GPU"),
    ],
)
def test_a_gpu_that_goes_unused_is_explained(warnings, monkeypatch, tmp_path, cuda, visible, cause):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices.choose_device().type == "cpu"
    (tmp_path / "nvidiactl").touch()
    devices.choose_device("cpu")
    assert not warnings
    assert devices.choose_device().type == "cpu"
    assert cause in warnings.pop()
    with pytest.raises(InputError, match=cause):
        devices.choose_device("cuda:99")


def test_a_gpu_older_than_torchs_kernels_gets_the_install_line(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Tesla V100")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    devices._check_age(torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 0))
    with pytest.raises(InputError, match=r"V100 is too old.*whl/cu126"):
        devices._check_age(torch.device("cuda"))


def test_other_backends_are_refused():
    with pytest.raises(InputError, match="cpu or cuda, not on meta"):
        devices.choose_device("meta")
