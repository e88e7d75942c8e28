"""A benchmark's results, as they come and as a table."""

import platform
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from terminaltables import GithubFlavoredMarkdownTable

from ..io.files import write_json
from ..io.processes import usable_cores
from .timing import Measurement, matmul_gflops


class Report:
    def __init__(self, workload: Mapping[str, object], json_file: str | None) -> None:
        self.workload, self.json_file = workload, json_file
        self.measurements: list[Measurement] = []
        self.speeds: list[float] = []

    @property
    def gflops(self) -> float | None:
        return statistics.mean(self.speeds) if self.speeds else None

    @property
    def hardware(self) -> str:
        return _describe_hardware() + (f", {self.gflops:.0f} GFLOP/s" if self.gflops else "")

    def note_cpu_speed(self) -> None:
        if not torch.cuda.is_available():
            self.speeds.append(matmul_gflops())

    def add(self, measurement: Measurement) -> None:
        print(measurement, flush=True)  # the table is minutes away
        self.measurements.append(measurement)
        self._write()

    def finish(self) -> None:
        print(f"\n{self.hardware}\n{_format_table(self.measurements, self.gflops)}")
        self._write()

    def _write(self) -> None:
        if self.json_file:
            about = dict(hardware=self.hardware, gflops=self.gflops, workload=self.workload)
            rows = [*map(asdict, self.measurements)]
            write_json(self.json_file, {**about, "rows": rows}, indent=2)


def _describe_hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    parts = [f"{usable_cores()} cores of {next(names, platform.machine())}"]
    if torch.cuda.is_available():
        parts.insert(0, torch.cuda.get_device_name())
    return ", ".join([*parts, f"torch {torch.__version__}"])


def _format_table(measurements: Sequence[Measurement], gflops: float | None) -> str:
    rows = [["work", "median ms", "spread ms", "peak GB", "warm-up s"]]
    rows[0] += ["units", ""] if gflops else [""]
    for each in measurements:
        units = [each.median_ms / 1000 * gflops] if gflops else []
        figures = (each.median_ms, each.spread_ms, each.peak_gb, each.warm_up_s, *units)
        rows.append([each.work, *(f"{figure:.1f}" for figure in figures), each.note])
    return GithubFlavoredMarkdownTable(rows).table
