"""Measuring time and memory."""

import gc
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

_MATRIX_SIDE = 4096


@dataclass(frozen=True)
class Measurement:
    work: str
    median_ms: float
    spread_ms: float  # between the quartiles
    warm_up_s: float
    peak_gb: float  # of GPU memory in use; without a GPU, of this process's resident memory
    note: str = ""

    def __str__(self) -> str:
        duration = f"{self.median_ms:.1f} ± {self.spread_ms:.1f} ms"
        return f"{self.work}: {duration}, {self.peak_gb:.1f} GB {self.note}"

    @classmethod
    def of(
        cls, work: str, seconds: Sequence[float], warm_up_s: float, note: str = ""
    ) -> "Measurement":
        low, median, high = np.percentile(seconds, [25, 50, 75]) * 1000
        return cls(work, median, high - low, warm_up_s, _peak_bytes() / 1e9, note)


def _peak_bytes() -> int:
    if torch.cuda.is_available():
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def reset_peak_memory() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    else:
        with suppress(OSError):  # a sandbox may lack it, and then earlier rows count too
            Path("/proc/self/clear_refs").write_text("5")


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def measure(
    work: str, call: Callable[[], object], repeats: int, per: int = 1, note: str = ""
) -> Measurement:
    """Time `call`, which does the work `per` times. Its first two runs compile and capture."""
    reset_peak_memory()
    warm_up = seconds_of(call) + seconds_of(call)
    return Measurement.of(work, [seconds_of(call) / per for _ in range(repeats)], warm_up, note)


def matmul_gflops() -> float:
    """This CPU's speed just now. Seconds times this are work units, which drift less."""
    matrix = torch.randn(_MATRIX_SIDE, _MATRIX_SIDE)
    seconds = statistics.median(seconds_of(lambda: matrix @ matrix) for _ in range(3))
    return 2 * _MATRIX_SIDE**3 / 1e9 / seconds
