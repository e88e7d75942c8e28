import os
import signal
import subprocess
import sys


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
