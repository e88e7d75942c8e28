"""mmengine's runner, for one stage of training or for a test."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from mmdet3d.registry import DATASETS, MODEL_WRAPPERS
from mmengine.hooks import Hook
from mmengine.logging import MMLogger
from mmengine.runner import Runner
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from ..checkpoints.contents import NoCaptionerError, checkpoint_errors, read_words
from ..checkpoints.warm_start import adopt_words, warm_start
from ..compat.checkpoint_loading import read_checkpoint
from ..parts import registered
from .distributed import bare_model


class StageRunner(Runner):
    """Settles the vocabulary and what is frozen before DDP, an optimizer or a hook sees them."""

    recipe: dict[str, str] | None = None  # for its checkpoints to record

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.logger.handlers[0].removeFilter(_is_no_info)
        started = [each.part for each in bare_model(self).pretrained]
        self.register_hook(_FitCheckpointHook(started), "HIGHEST")

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        # The environment, the config and the hooks fill screens: they go to the log file alone.
        logger.handlers[0].addFilter(_is_no_info)
        # mmengine warns about its own use of FileClient.
        logger.addFilter(lambda record: "deprecated in future" not in record.getMessage())
        return logger

    def build_model(self, model: Any) -> nn.Module:
        model = super().build_model(model)
        if model.objective:
            self._set_up_training(model)
        return model

    def _set_up_training(self, model: Any) -> None:
        loaded = read_checkpoint(self._load_from).get("state_dict", {}) if self._load_from else {}
        if loaded:
            starts = [] if self._resume else model.pretrained
            model.pretrained = [rest for each in starts for rest in each.beyond(loaded, model)]
        for start in model.pretrained:
            if start.part in ("", "caption_head"):
                with checkpoint_errors(start.checkpoint):
                    adopt_words(model, start.read())
        adopt_words(model, loaded)
        model.objective.setup(DATASETS.build(self.cfg.train_dataloader.dataset))
        if self._resume and model.caption_head and (words := read_words(loaded)):
            model.caption_head.set_vocabulary(words)  # the optimizer's state has their size
        model.freeze(
            _weights_at_rate_zero(model, self.cfg.optim_wrapper.get("paramwise_cfg") or {})
        )

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        wrapper = {"type": "MMDistributedDataParallel", **(model_wrapper_cfg or {})}
        kind = registered(wrapper["type"], MODEL_WRAPPERS) or object
        if issubclass(kind, DistributedDataParallel) and not torch.cuda.is_available():
            model_wrapper_cfg = wrapper | {"device_ids": None}  # mmengine would name a GPU
        return super().wrap_model(model_wrapper_cfg, model)

    def resume(self, filename: str, **kwargs: Any) -> None:
        # mmengine would warn that a stage without a schedule has none.
        super().resume(filename, resume_param_scheduler=bool(self.param_schedulers), **kwargs)

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        try:
            super().call_hook(fn_name, **kwargs)
        except TypeError as error:  # mmengine replaces a hook's by one without its traceback
            original = error.__context__ if error.__suppress_context__ else None
            raise (original or error) from None


class _FitCheckpointHook(Hook):
    """Ahead of other hooks, such as `EMAHook`, which load the checkpoint too.

    Args:
        started: The parts that the checkpoint lacks, and that an `init_cfg` has filled.
    """

    def __init__(self, started: list[str]) -> None:
        self.started = tuple(f"{part}." for part in started)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        model = bare_model(runner)
        if not model.objective:
            return
        if runner._resume:
            _spare_warnings(runner, checkpoint)
            return
        filled = {k: v for k, v in model.state_dict().items() if k.startswith(self.started)}
        saved = {**filled, **checkpoint.get("state_dict", {})}
        checkpoint["state_dict"] = warm_start(model, saved)
        if not (model.objective.starts_from_detector or read_words(saved)):
            raise NoCaptionerError


def _spare_warnings(runner: Runner, snapshot: dict[str, Any]) -> None:
    """mmengine compares pickles, which differ for equal values, and misses what it never saved."""
    metainfo, hub = runner.train_dataloader.dataset.metainfo, snapshot["message_hub"]
    if snapshot["meta"].get("dataset_meta") == metainfo:
        snapshot["meta"]["dataset_meta"] = metainfo
    hub["resumed_keys"] = {key: True for key, saved in hub["resumed_keys"].items() if saved}


def _is_no_info(record: logging.LogRecord) -> bool:
    return record.levelno > logging.INFO


def _weights_at_rate_zero(model: nn.Module, options: Mapping[str, Any]) -> Iterator[nn.Parameter]:
    """Unless they are frozen, a schedule's floor lifts their rate, and batch norms drift."""
    custom = options.get("custom_keys", {})
    keys = sorted(sorted(custom), key=len, reverse=True)  # mmengine's order of precedence
    for name, weight in model.named_parameters():
        key = next((key for key in keys if key in name), None)
        if key is not None and custom[key].get("lr_mult") == 0:
            yield weight
