import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

import vote2cap_detr  # noqa: F401  (mends the toolbox before any test imports it)

settings.register_profile(
    "quick",
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real scans and reference numbers, which may not be redistributed."""
    if not os.environ.get("VOTE2CAP_TEST_DATA"):
        pytest.skip("VOTE2CAP_TEST_DATA does not name the folder of real test data")
    return Path(os.environ["VOTE2CAP_TEST_DATA"]).resolve()
