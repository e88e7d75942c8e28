"""Setting up a workload, and running the chosen rows on it."""

import fcntl
import time
import traceback
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import torch
from mmdet3d.registry import DATASETS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from ..datasets.prepared import read_points
from ..datasets.wrappers import unwrapped
from ..engine.runners import LOADERS
from ..errors import InputError
from ..parts import build_part
from . import model_rows, part_rows
from .report import Report
from .timing import Measurement
from .workload import make_checkpoint, make_rooms


@dataclass(frozen=True)
class Workload:
    """What to time on. A None leaves the choice to the config, or generates the missing part."""

    data_root: str | None = None
    checkpoint: str | None = None
    points: int | None = None
    objects: int | None = None
    batch_size: int | None = None
    steps: int | None = None


def run_benchmark(
    config: Config,
    workload: Workload,
    rows: Collection[str],
    json_file: str | None = None,
    turns: str | None = None,
) -> list[str]:
    """Print and write each result as it comes, and return the rows that failed.

    Benchmarks that share the lock file `turns` compile side by side, and then time one by one.
    """
    init_default_scope(config.default_scope)
    on_gpu = torch.cuda.is_available()
    report = Report(asdict(workload), json_file)
    with TemporaryDirectory() as folder, Path(turns or Path(folder, "turns")).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        _apply(workload, config, Path(folder), on_gpu)
        checkpoint = Path(workload.checkpoint or make_checkpoint(config, Path(folder, "new.pth")))
        run = partial(_run_rows, config, checkpoint, Path(folder))
        failed = []
        if turns and on_gpu:
            start = time.perf_counter()
            failed = run([row for row in rows if row in config.stages], 3, lambda row: None)
            print(f"Compiled in {time.perf_counter() - start:.0f} s.", flush=True)
        fcntl.flock(lock, fcntl.LOCK_EX)
        report.note_cpu_speed()
        steps = workload.steps or (180 if on_gpu else 9)
        failed += run([row for row in rows if row not in failed], steps, report.add)
        report.note_cpu_speed()
    report.finish()
    return failed


def _run_rows(
    config: Config,
    checkpoint: Path,
    folder: Path,
    rows: Collection[str],
    steps: int,
    record: Callable[[Measurement], None],
) -> list[str]:
    failed = []
    for row in rows:
        config.work_dir = mkdtemp(dir=folder)
        try:
            for measurement in _measure(row, config, checkpoint, steps):
                record(measurement)
        except InputError:
            raise
        except Exception:  # the other rows are still worth having
            traceback.print_exc()
            failed.append(row)
    return failed


def _measure(row: str, config: Config, checkpoint: Path, steps: int) -> Iterator[Measurement]:
    passes, repeats = (3, 20) if torch.cuda.is_available() else (1, 7)
    dataset = DATASETS.build(config.test_dataloader.dataset)
    first_scan = dataset.get_data_info(0)["lidar_points"]["lidar_path"]
    points = read_points(first_scan)
    if row in config.stages:
        yield model_rows.training_step(config, row, checkpoint, steps)
    elif row == "precision":
        yield from model_rows.both_precisions(config, steps)
    elif row == "validation":
        yield from model_rows.validation(config, checkpoint, passes)
    elif row == "evaluation":
        yield model_rows.evaluation(config, checkpoint, passes)
    elif row == "scan" and not dataset.multiview:
        yield from model_rows.single_scan(config, checkpoint, points, repeats)
    elif row == "parts":
        xyz = points[: config.model.data_preprocessor.num_points, :3].copy()
        yield from part_rows.point_ops(xyz, 7)
        yield from part_rows.reward(dataset.descriptions(), 7)
    elif row == "metrics":
        yield from part_rows.metrics(dataset.descriptions(), dataset.metainfo["classes"])


def _apply(workload: Workload, config: Config, folder: Path, on_gpu: bool) -> None:
    config.log_level = "WARNING"
    preprocessor = config.model.data_preprocessor
    preprocessor.num_points = points = workload.points or preprocessor.num_points
    objects = (workload.objects, workload.objects) if workload.objects else (10, 30)
    network = build_part(preprocessor).image_network
    data_root = workload.data_root or make_rooms(folder, points, objects, network)
    for name in LOADERS:
        config[name].dataset.data_root = str(data_root)
    config.test_dataloader.dataset.split = "val"
    if not on_gpu:
        config.train_dataloader.batch_size = 2

    for part in (config, *config.stages.values()):
        for loader in filter(None, map(part.get, LOADERS)):
            if workload.batch_size:
                loader.batch_size = workload.batch_size
            datasets = unwrapped(loader.get("dataset", {}))
            for step in (step for each in datasets for step in each.get("pipeline", [])):
                if "num_points" in step:
                    step["num_points"] = points
                if "min_points" in step:
                    step["min_points"] = points * 3 // 4
