"""Building the runner for one stage, fitted to the machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import torch
from mmengine.config import Config
from mmengine.runner import BaseLoop

from ..acceleration.devices import choose_device, describe_device
from ..checkpoints.contents import checkpoint_errors
from ..datasets.wrappers import pass_options_inwards
from ..errors import InputError
from ..io.configs import config_errors
from ..io.processes import usable_cores
from .distributed import join_ranks, scale_rate_floors
from .guards import SaveOnSignalHook, stop_workers
from .stage_runner import StageRunner

LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")

_WHOLE_RUN_KEYS = frozenset({"load_from", "resume", "work_dir"})
_serial_numbers = count()


def stage_config(config: Config, stage: str | None) -> Config:
    """The config with one stage's overrides applied, or with none."""
    settings = config.to_dict()
    stages = settings.pop("stages", {})
    if stage is not None and stage not in stages:
        raise InputError(f"{config.filename}: has no stage {stage!r}, only {', '.join(stages)}.")
    if misplaced := sorted(_WHOLE_RUN_KEYS.intersection(stages.get(stage, {}))):
        raise InputError(
            f"{config.filename}: {misplaced[0]} is for the whole run, not for a stage."
        )
    # mmengine would spend a second in yapf on each log, dump and checkpoint of this config.
    result = Config(settings, filename=config.filename, format_python_code=False)
    result.merge_from_dict({**stages.get(stage, {}), "stage": stage})
    _drop_delete_marks(result._cfg_dict)
    with config_errors(config):
        for loader in filter(None, map(result.get, LOADERS)):
            pass_options_inwards(loader.dataset)
    return result


def _drop_delete_marks(settings: object) -> None:
    """mmengine leaves them where there was nothing to delete."""
    if isinstance(settings, dict):
        settings.pop("_delete_", None)
        for value in settings.values():
            _drop_delete_marks(value)


@contextmanager
def open_runner(config: Config) -> Iterator[StageRunner]:
    """A runner whose workers, log files and signal handlers end with the block."""
    with config_errors(config), checkpoint_errors(config.get("load_from")):
        runner = _build_runner(config)
    try:
        with config_errors(config), checkpoint_errors(config.get("load_from")):
            yield runner
    finally:
        for loop in (runner._train_loop, runner._val_loop, runner._test_loop):
            if isinstance(loop, BaseLoop):
                stop_workers(loop.dataloader)
        for hook in runner.hooks:
            if isinstance(hook, SaveOnSignalHook):
                hook.restore_handlers()
        runner.visualizer.close()


def _build_runner(config: Config) -> StageRunner:
    join_ranks(config)
    device = choose_device()
    scale_rate_floors(config)
    # Loggers, message hubs and visualizers are singletons by name, which stages must not share.
    config.experiment_name = f"{config.get('stage') or 'test'}{next(_serial_numbers)}"
    cores = usable_cores()
    # Without a GPU the model itself needs the cores.
    busy_cores = 1 if torch.cuda.is_available() else torch.get_num_threads()
    spare_cores = max(cores - busy_cores, cores // 4)
    for loader in filter(None, map(config.get, LOADERS)):
        loader.num_workers = min(loader.get("num_workers", 0), spare_cores)
        loader.persistent_workers = loader.num_workers > 0  # only those can be ended on time
        loader.pin_memory = torch.cuda.is_available()

    if (
        config.filename
        and Path(config.filename).resolve().parent == Path(config.work_dir).resolve()
    ):
        config = Config(config.to_dict(), format_python_code=False)  # or its dump would replace it

    runner = StageRunner.from_cfg(config)
    runner.logger.info(f"Device: {describe_device(device)}")
    return runner
