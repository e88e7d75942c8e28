"""mmengine's runner, for one stage of training or for a test."""

import logging
from typing import Any

import torch
from mmdet3d.registry import MODEL_WRAPPERS
from mmengine.logging import MMLogger
from mmengine.runner import Runner
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from ..parts import registered
from .early_scoring import EarlyScoringHook
from .training_setup import TrainingSetupHook, set_up_training


class StageRunner(Runner):
    """Sets up training before DDP wraps the model, and mends what mmengine prints."""

    recipe: dict[str, str] | None = None  # for its checkpoints to record

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.logger.handlers[0].removeFilter(_is_no_info)
        if not any(isinstance(hook, TrainingSetupHook) for hook in self.hooks):
            self.register_hook(TrainingSetupHook())
        self.register_hook(EarlyScoringHook())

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
            set_up_training(model, self)
        return model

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


def _is_no_info(record: logging.LogRecord) -> bool:
    return record.levelno > logging.INFO
