import os
import signal
import subprocess
import sys

import pytest

from tests.simulated_runs import simulate_run


def test_a_reader_that_stops_early_gets_no_complaint(tmp_path):
    (tmp_path / "metrics.json").write_text('{"mAP_0.50": 0.5}')
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run(
            [sys.executable, "-c", "from vote2cap_cli import main; main()", "make-table", tmp_path],
            stdout=pipe,
            stderr=subprocess.PIPE,
        )
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


@pytest.mark.parametrize("command", ["make-table", "plot-logs", "score", "analyze"])
def test_commands_that_read_results_do_not_import_the_toolbox(command, rooms, whole_run, tmp_path):
    for name in ("torch", "mmcv", "mmdet3d"):
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('imported {name}')")
    (tmp_path / "metrics.json").write_text('{"mAP_0.50": 0.5}')
    scoring = [simulate_run(rooms, tmp_path), "--data-root", rooms, "--metrics", "CIDEr"]
    arguments = {
        "make-table": [tmp_path],
        "plot-logs": [whole_run, "--keys", "lr"],
        "score": [*scoring, "--benchmark"],
        "analyze": [*scoring, "--out-dir", "out"],
    }[command]
    done = subprocess.run(  # `-c` looks for modules in the current folder first
        [sys.executable, "-c", "from vote2cap_cli import main; main()", command, *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},  # which has no ± or ×
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
