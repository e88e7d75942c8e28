"""Scoring a checkpoint on a split."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev

from mmengine.config import Config
from mmengine.dist import is_main_process
from mmengine.logging import print_log

from ..engine.logs import PER_CLASS_KEY
from ..engine.runners import check_data, open_runner, stage_config
from ..errors import InputError
from ..io.files import write_json


def evaluate(config: Config, checkpoint: str, seeds: int = 1) -> dict[str, float]:
    """Test, and write `predictions.json` and `metrics.json` into the config's work directory.

    With several `seeds`, each samples the points anew. The metrics are then means, with standard
    deviations under `<key>_std`, and predictions and pictures are those of the first seed.
    """
    check_data(config, "test_dataloader")
    work_dir = Path(config.work_dir)
    runs = []
    for seed in range(seeds):
        run = stage_config(config, None)
        run.load_from, run.resume = checkpoint, False
        if seed == 0:
            writer = dict(type="PredictionWriter", out_file=str(work_dir / "predictions.json"))
            run.test_evaluator.append(writer)
        else:
            _resample(run, seed)
        with open_runner(run) as runner:
            runs.append(runner.test())

    metrics = runs[0] if seeds == 1 else _summarise(runs)
    if is_main_process():
        write_json(work_dir / "metrics.json", metrics, indent=2)
        print_log(f"Wrote metrics.json and predictions.json to {work_dir}", "current")
    return metrics


def _resample(config: Config, offset: int) -> None:
    pipeline = config.test_dataloader.dataset.pipeline
    samplers = [step for step in pipeline if step["type"] == "SeededPointSample"]
    if not samplers:
        raise InputError("--seeds needs a SeededPointSample in the test pipeline.")
    samplers[0]["seed"] = samplers[0].get("seed", 0) + offset
    config.test_evaluator = [each for each in config.test_evaluator if "out_file" not in each]
    config.default_hooks.visualization.draw = False


def _summarise(runs: Sequence[dict[str, float]]) -> dict[str, float]:
    summary = {}
    for key in [key for key in runs[0] if all(key in run for run in runs)]:
        values = [run[key] for run in runs]
        summary[key], summary[f"{key}_std"] = mean(values), stdev(values)
        if not PER_CLASS_KEY.search(key):
            print_log(f"{key}: {mean(values):.4f} ± {stdev(values):.4f}", "current")
    return summary
