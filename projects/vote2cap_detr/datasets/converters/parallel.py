"""One job per scan, over several processes, with a progress bar."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tqdm import tqdm

from ...io.processes import die_with_parent, usable_cores

_MAX_DEFAULT_WORKERS = 16  # beyond this the disk sets the pace


def default_workers() -> int:
    return min(usable_cores(), _MAX_DEFAULT_WORKERS)


def map_scans[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, workers: int | None = None
) -> list[Result]:
    """The results in order. Workers are forked, since a fresh one spends seconds on imports."""
    progress = partial(tqdm, desc=title, total=len(jobs), unit="scan", disable=not jobs)
    workers = min(default_workers() if workers is None else workers, len(jobs))
    if workers <= 1 or "fork" not in multiprocessing.get_all_start_methods():
        return list(progress(map(work, jobs)))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), die_with_parent)
    try:
        return list(progress(pool.map(work, jobs)))
    finally:
        pool.shutdown(cancel_futures=True)
