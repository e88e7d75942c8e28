"""Each mend, run afresh in an installation that is unlike this one."""

import os
import pkgutil
import runpy
import subprocess
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

import pytest
from mmcv.utils import ext_loader
from mmengine.device import get_device
from mmengine.utils.dl_utils import mmcv_full_available

from vote2cap_detr import compat


def apply_mend(name):
    runpy.run_path(str(Path(compat.__file__).with_name(f"{name}.py")))


def test_a_full_mmcv_keeps_its_compiled_ops(monkeypatch):
    monkeypatch.setattr(ext_loader, "load_ext", runpy.run_path(ext_loader.__file__)["load_ext"])
    compiled = ModuleType("mmcv._ext")
    compiled.__spec__, compiled.nms = ModuleSpec("mmcv._ext", None), object()
    monkeypatch.setitem(sys.modules, "mmcv._ext", compiled)
    apply_mend("compiled_ops")
    assert ext_loader.load_ext("_ext", ["nms"]) is compiled

    monkeypatch.setitem(sys.modules, "mmcv._ext", None)
    apply_mend("compiled_ops")
    with pytest.raises(RuntimeError, match="needs the full mmcv"):
        ext_loader.load_ext("_ext", ["nms"]).nms()


def test_an_open3d_that_cannot_load_counts_as_absent(tmp_path, monkeypatch):
    (tmp_path / "open3d.py").write_text("raise OSError('libGL.so.1: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "open3d")
    apply_mend("display_libraries")
    with pytest.raises(ImportError):
        import open3d  # noqa: F401


def test_mmengine_runs_without_the_function_that_python_3_14_removed(monkeypatch):
    expected = mmcv_full_available()
    monkeypatch.delattr(pkgutil, "find_loader")
    apply_mend("find_loader")
    assert mmcv_full_available() == expected
    assert pkgutil.find_loader("mmcv.utils")


def test_only_the_toolboxs_own_syntax_warnings_are_hidden(recwarn):
    apply_mend("python_warnings")
    for file in ("/site/mmdet/models/head.py", "/home/my_mmdet/head.py"):
        compile(r'"\in"', file, "eval")
    assert [each.filename for each in recwarn] == ["/home/my_mmdet/head.py"]


def test_an_apple_machine_uses_its_cpu(monkeypatch):
    monkeypatch.setattr("mmengine.device.utils.DEVICE", "mps")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    apply_mend("default_device")
    assert get_device() == "cpu"


def run_command(tmp_path, *arguments):
    command = [sys.executable, "-c", "from vote2cap_cli import main; main()", *arguments]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_without_libgl_a_command_prints_the_remedy(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open')")
    [line] = run_command(tmp_path, "train", "vote2cap_quickstart").stderr.splitlines()
    assert "libGL.so.1" in line
    assert line.endswith("pip install --force-reinstall --no-deps opencv-python-headless")


def test_help_waits_for_no_heavy_import(tmp_path):
    for name in ("torch", "numpy", "mmengine", "vote2cap_detr"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    done = run_command(tmp_path, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert "convert-checkpoint" in done.stdout
