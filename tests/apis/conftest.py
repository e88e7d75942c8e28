import numpy as np
import pytest

from tests.scan_files import box_room
from vote2cap_detr import Vote2CapInferencer


@pytest.fixture(scope="module")
def inferencer(tiny_checkpoint):
    return Vote2CapInferencer(weights=tiny_checkpoint, device="cpu")


@pytest.fixture
def scans(tmp_path):
    (tmp_path / "scans").mkdir()
    for name in "ab":
        np.save(tmp_path / f"scans/{name}.npy", box_room(count=4000))
    return tmp_path / "scans"


@pytest.fixture
def command(scans, tiny_checkpoint, without_picture):
    return ["caption", scans, "--weights", tiny_checkpoint, "--out-dir", scans.with_name("out")]
