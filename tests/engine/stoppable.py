"""Runs `vote2cap` commands in forks of one process, which spares each the imports.

    python -m tests.engine.stoppable JOBS

JOBS is a JSON list. Each job has `arguments`, and perhaps a `signal` that its whole process group
gets `at` [stage, hook, iteration]. The last line of the output lists the exit codes.
"""

import json
import multiprocessing
import os
import sys
import time
from signal import SIGINT, default_int_handler
from signal import signal as set_handler

import torch
from mmengine.runner import Runner

from vote2cap_cli import main
from vote2cap_detr.engine import runners


def run(arguments, signal=None, at=None):
    os.setpgid(0, 0)
    set_handler(SIGINT, default_int_handler)  # a background job would ignore it
    call_hook = Runner.call_hook

    def call(runner, moment, **kwargs):
        if [runner.cfg.stage, moment, runner.iter] == at:
            os.killpg(os.getpid(), signal)
            time.sleep(0.2)  # long enough for a worker's death to be noticed
        call_hook(runner, moment, **kwargs)

    Runner.call_hook = call
    runners.usable_cores = lambda: 8  # workers, on any machine
    main(arguments)


if __name__ == "__main__":
    torch.optim.AdamW([torch.zeros(1)])  # its first use imports for seconds
    codes = []
    for job in json.loads(sys.argv[1]):
        process = multiprocessing.get_context("fork").Process(target=run, kwargs=job)
        process.start()
        process.join()
        codes.append(process.exitcode)
    print(json.dumps(codes))
