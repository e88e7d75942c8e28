"""Setting up a workload, and running the chosen rows on it."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from mmdet3d.registry import DATASETS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from ..datasets.wrappers import unwrapped
from ..engine.runners import LOADERS
from ..io.files import write_json
from . import model_rows, part_rows
from .timing import Measurement, describe_hardware, format_table, matmul_gflops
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
    config: Config, workload: Workload, rows: Collection[str], json_file: str | None
) -> None:
    init_default_scope(config.default_scope)
    gflops = None if torch.cuda.is_available() else matmul_gflops()
    measurements = []
    with TemporaryDirectory() as folder:
        for each in _measure(config, workload, rows, Path(folder)):
            print(each, flush=True)  # the table is minutes away
            measurements.append(each)
    gflops = gflops and (gflops + matmul_gflops()) / 2
    hardware = describe_hardware() + (f", {gflops:.0f} GFLOP/s" if gflops else "")
    print(f"\n{hardware}\n{format_table(measurements, gflops)}")
    if json_file:
        report = dict(hardware=hardware, gflops=gflops, workload=asdict(workload))
        write_json(json_file, report | {"rows": [*map(asdict, measurements)]}, indent=2)


def _measure(
    config: Config, workload: Workload, rows: Collection[str], folder: Path
) -> Iterator[Measurement]:
    on_gpu = torch.cuda.is_available()
    steps, repeats = workload.steps or (300 if on_gpu else 9), 30 if on_gpu else 7
    _apply(workload, config, folder, on_gpu)
    dataset = DATASETS.build(config.test_dataloader.dataset)
    checkpoint = Path(workload.checkpoint or make_checkpoint(config, folder / "untrained.pth"))
    first_scan = dataset.get_data_info(0)["lidar_points"]["lidar_path"]
    points = np.fromfile(first_scan, np.float32).reshape(-1, 9)

    for stage in config.stages:
        if stage in rows:
            config.work_dir = str(folder / stage)
            yield model_rows.training_step(config, stage, checkpoint, steps)
    if "evaluation" in rows:
        config.work_dir = str(folder / "evaluation")
        yield model_rows.evaluation(config, checkpoint, repeats=5 if on_gpu else 1)
    if "scan" in rows and not dataset.multiview:
        yield from model_rows.single_scan(config, checkpoint, points, repeats)
    if "parts" in rows:
        xyz = points[: config.model.data_preprocessor.num_points, :3].copy()
        yield from part_rows.point_ops(xyz, 7)
        yield from part_rows.reward(dataset.descriptions(), 7)
    if "metrics" in rows:
        yield from part_rows.metrics(dataset.descriptions(), dataset.metainfo["classes"])


def _apply(workload: Workload, config: Config, folder: Path, on_gpu: bool) -> None:
    config.log_level = "WARNING"
    preprocessor = config.model.data_preprocessor
    preprocessor.num_points = points = workload.points or preprocessor.num_points
    objects = (workload.objects, workload.objects) if workload.objects else (10, 30)
    multiview = "multiview" in preprocessor.features
    data_root = workload.data_root or make_rooms(folder, points, objects, multiview)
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
