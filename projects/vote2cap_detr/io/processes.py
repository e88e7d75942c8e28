"""What the converters' and the data loaders' worker processes share."""

import multiprocessing
import os
from threading import Thread


def usable_cores() -> int:
    """On a cluster a job may use fewer cores than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def die_with_parent() -> None:
    """A killed run's workers would otherwise wait for ever."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    Thread(target=watch, daemon=True).start()
