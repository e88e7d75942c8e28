"""Scoring a checkpoint on a split, and captioning the benchmark's test scans."""

import logging
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from mmdet3d.registry import DATASETS
from mmengine.config import Config
from mmengine.dist import is_main_process
from mmengine.logging import print_log

from ..datasets.wrappers import unwrapped
from ..engine.logs import PER_CLASS_KEY
from ..engine.preflight import check_data
from ..engine.runners import open_runner, stage_config
from ..errors import InputError
from ..scoring.provenance import (
    METRICS_FILE,
    PREDICTIONS_FILE,
    Provenance,
    caveats,
    count_in_training,
    set_results_aside,
    write_results,
)


def evaluate(
    config: Config, checkpoint: str, seeds: int = 1, benchmark: bool = False
) -> dict[str, float]:
    """Test, and write predictions, metrics and their provenance into the config's work directory.

    With several `seeds`, each samples the points anew. The metrics are then means, with standard
    deviations under `<key>_std`, and predictions and pictures are those of the first seed.
    `benchmark` adds Scan2Cap's precision, recall, F1 and mAP.
    """
    if seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {seeds}.")
    work_dir = Path(config.work_dir)
    set_results_aside(work_dir, with_predictions=True)
    provenance = _provenance(config, checkpoint, check_data(config, "test_dataloader"))
    runs = [_prepare_run(config, checkpoint) for _ in range(seeds)]
    for offset, run in enumerate(runs):
        if benchmark:
            _add_benchmark(run)
        if offset:
            _resample(run, offset)
    writer = dict(type="PredictionWriter", out_file=str(work_dir / PREDICTIONS_FILE))
    runs[0].test_evaluator.append({**writer, "provenance": provenance})

    results = [_test(run) for run in runs]
    metrics = results[0] if seeds == 1 else _summarise(results)
    if is_main_process():
        write_results(work_dir, metrics, provenance)
        print_log(f"Wrote {work_dir / METRICS_FILE}", "current")
        for caveat in caveats(provenance):
            print_log(caveat, "current", logging.WARNING)
    return metrics


def write_submission(config: Config, checkpoint: str, out_file: str) -> None:
    """Caption the test split for the Scan2Cap benchmark. Earlier scores are left as they are."""
    run = _prepare_run(config, checkpoint)
    run.test_dataloader.dataset.split = "test"
    run.test_evaluator = [dict(type="SubmissionWriter", out_file=out_file)]
    check_data(run, "test_dataloader")
    _test(run)


def _provenance(config: Config, checkpoint: str, dataset: Any) -> Provenance:
    parts = [*unwrapped(dataset)]
    scan_ids = {part.get_data_info(scan)["scan_id"] for part in parts for scan in range(len(part))}
    training = [part.folder.index(part.source, "train") for part in parts]
    if config.get("train_dataloader"):
        settings = unwrapped(config.train_dataloader.dataset)
        unread = (DATASETS.build({**each, "lazy_init": True}) for each in settings)
        training += [Path(each.ann_file) for each in unread]
    return Provenance(
        checkpoint=_location(checkpoint),
        config=_location(config.filename or ""),
        oracle=config.model.test_cfg.get("oracle", False),
        data_root=_location(parts[0].data_root),
        source="+".join(dict.fromkeys(part.source for part in parts)),
        split="+".join(dict.fromkeys(part.split for part in parts)),
        scans=len(scan_ids),
        scans_in_training=count_in_training(scan_ids, training),
    )


def _location(name: str) -> str:
    """A path in a form that holds from anywhere. A URL stays."""
    return str(Path(name).resolve()) if name and Path(name).exists() else str(name)


def _prepare_run(config: Config, checkpoint: str) -> Config:
    run = stage_config(config, None)
    run.load_from, run.resume = checkpoint, False
    run.model.train_cfg = None  # a stage's objective would accept weights that it has yet to train
    if isinstance(run.test_evaluator, dict):
        run.test_evaluator = [run.test_evaluator]
    return run


def _test(run: Config) -> dict[str, float]:
    with open_runner(run) as runner:
        return runner.test()


def _add_benchmark(config: Config) -> None:
    """With the caption metrics and thresholds that the config chooses for the paper's scores."""
    papers = (each for each in config.test_evaluator if each["type"] == "DenseCaptionMetric")
    config.test_evaluator.append({**next(papers, {}), "type": "BenchmarkCaptionMetric"})


def _resample(config: Config, offset: int) -> None:
    pipeline = config.test_dataloader.dataset.pipeline
    samplers = [step for step in pipeline if step["type"] == "SeededPointSample"]
    if not samplers:
        raise InputError("--seeds needs a SeededPointSample in the test pipeline.")
    samplers[0]["seed"] = samplers[0].get("seed", 0) + offset
    config.test_evaluator = [each for each in config.test_evaluator if "out_file" not in each]
    config.default_hooks.visualization.draw = False


def _summarise(runs: Sequence[dict[str, float]]) -> dict[str, float]:
    summary, lines = {}, [f"Mean ± standard deviation over {len(runs)} samplings, × 100"]
    for key in [key for key in runs[0] if all(key in run for run in runs)]:
        values = [run[key] for run in runs]
        summary[key], summary[f"{key}_std"] = mean(values), stdev(values)
        if not PER_CLASS_KEY.search(key):
            lines.append(f"{key:>24} {100 * mean(values):7.2f} ± {100 * stdev(values):.2f}")
    print_log("\n".join(lines), "current")
    return summary
