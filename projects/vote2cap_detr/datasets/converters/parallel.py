"""One job per scan, over several processes, with a progress bar."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")

_MAX_DEFAULT_WORKERS = 16  # beyond this the disk sets the pace


def map_scans(
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, workers: int | None = None
) -> list[Result]:
    """The results in order. Workers are forked, since a fresh one spends seconds on imports."""
    progress = partial(tqdm, desc=title, total=len(jobs), unit="scan", disable=not jobs)
    workers = min(_default_workers() if workers is None else workers, len(jobs))
    if workers <= 1 or "fork" not in multiprocessing.get_all_start_methods():
        return list(progress(map(work, jobs)))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _die_with_parent)
    try:
        return list(progress(pool.map(work, jobs)))
    finally:
        pool.shutdown(cancel_futures=True)


def _default_workers() -> int:
    # On a cluster a job may use fewer cores than the machine has.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_DEFAULT_WORKERS)


def _die_with_parent() -> None:
    """A killed run's workers would otherwise wait for jobs for ever."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
