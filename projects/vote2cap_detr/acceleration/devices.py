"""Choosing the device, and saying why a GPU is not used."""

import logging
import os
import shlex
import sys
from pathlib import Path

import torch
from mmengine.device import get_device
from mmengine.logging import print_log

from ..errors import InputError

_DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/usr/lib/wsl/lib/libcuda.so"))
_PIP = shlex.join([sys.executable, "-m", "pip", "install"])
_INSTALL = f"{_PIP} --force-reinstall torch=={torch.__version__.partition('+')[0]}"
# The last release with a build for CUDA 12.
_INSTALL_FOR_OLDER = (
    f"{_PIP} torch==2.14.0+cu126 --index-url https://download.pytorch.org/whl/cu126"
)


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device, if it works. By default a CUDA GPU, or else the CPU."""
    unused = _why_gpu_is_unused()
    if name is None and unused:
        print_log(f"Running on the CPU. {unused}", "current", logging.WARNING)
    try:
        device = torch.empty(1, device=name or get_device()).device
    except (AssertionError, ImportError, RuntimeError) as error:  # each backend fails in its way
        advice = unused or "Name one such as cpu or cuda:0."
        raise InputError(f"there is no device {str(name or 'cuda')!r} here. {advice}") from error
    if device.type == "cuda":
        _check_age(device)
    elif device.type != "cpu":
        raise InputError(f"the model runs on cpu or cuda, not on {device.type}.")
    return device


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device}, {torch.cuda.get_device_name(device)}"
    return f"cpu, {torch.get_num_threads()} of its threads"


def _why_gpu_is_unused() -> str | None:
    if torch.cuda.is_available() or not any(path.exists() for path in _DRIVER_FILES):
        return None
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES={visible!r} hides the GPU."
    if not torch.version.cuda:
        return f"There is a GPU, but torch {torch.__version__} lacks CUDA. Run: {_INSTALL}"
    if visible is not None and torch.cuda.device_count() == 0:
        return f"CUDA_VISIBLE_DEVICES={visible!r} names no GPU."
    return (
        f"There is a GPU, but CUDA {torch.version.cuda} does not start on it. If `nvidia-smi` "
        f"shows an older CUDA version, update the driver or run: {_INSTALL_FOR_OLDER}"
    )


def _check_age(device: torch.device) -> None:
    """torch counts such a GPU as available, and fails at its first kernel."""
    built = [int(name[3:].rstrip("af")) for name in torch.cuda.get_arch_list() if "sm_" in name]
    major, minor = torch.cuda.get_device_capability(device)
    if 10 * major + minor < min(built, default=0):
        raise InputError(
            f"{torch.cuda.get_device_name(device)} is too old for torch {torch.__version__}. Set "
            f"CUDA_VISIBLE_DEVICES= to use the CPU, or run: {_INSTALL_FOR_OLDER}"
        )
