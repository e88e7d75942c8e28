"""Fitting a stage's config to the stock mmengine parts that it names, or refusing them by name.

The shipped configs are written for our loop, wrapper and hooks. A child config that names another
`type` still inherits their options.
"""

import math
from collections.abc import Mapping
from inspect import signature
from typing import Any

import torch
from mmdet3d.registry import (
    DATA_SAMPLERS,
    HOOKS,
    LOOPS,
    MODEL_WRAPPERS,
    OPTIM_WRAPPERS,
    OPTIMIZERS,
    PARAM_SCHEDULERS,
)
from mmengine.config import Config
from mmengine.dataset import InfiniteSampler
from mmengine.dist import get_world_size, is_distributed
from mmengine.hooks import CheckpointHook
from mmengine.optim import AmpOptimWrapper
from mmengine.registry import Registry
from mmengine.runner import EpochBasedTrainLoop, IterBasedTrainLoop

from ..datasets.sampler import DrawSampler
from ..errors import SettingError
from ..parts import accepted_arguments, as_list, registered
from ..text.scorers import CAPTION_METRICS
from .checkpoint_hook import StageCheckpointHook
from .distributed import Replica
from .loop import ObjectiveTrainLoop, has_own_step
from .optimizer import FusedOptimWrapper


def fit_stock_parts(config: Config, num_scans: int) -> None:
    if config.get("activation_checkpointing"):
        raise SettingError("activation_checkpointing would lose the structures that parts pass on.")
    epoch = math.ceil(num_scans / get_world_size() / config.train_dataloader.batch_size)
    _fit_loop(config, epoch)
    _fit_schedulers(config, epoch)
    _fit_batches(config)
    _fit_sampler(config)
    _fit_optim_wrapper(config.optim_wrapper)
    _fit_checkpoint_hook(config)
    if is_distributed():
        _fit_ranks(config)


def _is_a(part: Mapping[str, Any] | None, kind: type, registry: Registry) -> bool:
    found = registered((part or {}).get("type"), registry)
    return found is not None and issubclass(found, kind)


def _fit_loop(config: Config, epoch: int) -> None:
    loop, place = config.train_cfg, f"stage {config.stage}"
    if "by_epoch" in loop:  # mmengine's short form, which outranks the inherited type
        loop.type = "EpochBasedTrainLoop" if loop.pop("by_epoch") else "IterBasedTrainLoop"
    length = loop.get("max_iters") or loop.get("max_epochs") or 0
    if not (config.model.get("train_cfg") and isinstance(length, int) and length > 0):
        raise SettingError(
            f"{place} needs model.train_cfg, and a whole number as train_cfg.max_epochs or "
            "max_iters. If it was meant to change another stage, check its name."
        )
    if (kind := registered(loop.get("type"), LOOPS)) is None:
        raise SettingError(f"{place}: train_cfg.type {loop.get('type')!r} is not a known loop.")
    taken = accepted_arguments(kind)
    if "max_epochs" not in taken:
        epochs = loop.pop("max_epochs", None)
        loop.max_iters = loop.get("max_iters") or epochs * epoch
    elif "max_iters" not in taken and loop.pop("max_iters", None):
        raise SettingError(
            f"{place}: {kind.__name__} counts epochs, but train_cfg.max_iters is set. Set that "
            "to None, and give max_epochs."
        )
    try:
        signature(kind).bind(None, None, **{key: loop[key] for key in loop if key != "type"})
    except TypeError as error:
        raise SettingError(f"{place}: train_cfg {error}.") from error


def _fit_schedulers(config: Config, epoch: int) -> None:
    """For mmengine's loop by iteration, a whole stage is one epoch."""
    loop = config.train_cfg
    if not _is_a(loop, IterBasedTrainLoop, LOOPS) or _is_a(loop, ObjectiveTrainLoop, LOOPS):
        return
    scheduler: Any
    for scheduler in as_list(config.get("param_scheduler")):
        if not scheduler.get("by_epoch", True):
            continue
        scheduler.setdefault("end", math.ceil(loop.max_iters / epoch))
        kind = registered(scheduler.get("type"), PARAM_SCHEDULERS)
        if not (scheduler.get("convert_to_iter_based") or getattr(kind, "need_val_args", False)):
            raise SettingError(
                f"stage {config.stage}: {loop.type} has no epochs, so {scheduler.get('type')} "
                "would never step. Give it by_epoch=False or convert_to_iter_based=True."
            )


def _fit_batches(config: Config) -> None:
    """A detector's own `loss` expects mmdet3d's list of samples, and not our stacked batch."""
    loader, kind = config.train_dataloader, registered(config.model.get("type"))
    if kind and has_own_step(kind) and loader.get("collate_fn") == {"type": "stack_scans"}:
        del loader["collate_fn"]


def _fit_sampler(config: Config) -> None:
    loop, sampler = config.train_cfg, config.train_dataloader.sampler
    by_epoch = _is_a(loop, EpochBasedTrainLoop, LOOPS)
    if _is_a(sampler, DrawSampler, DATA_SAMPLERS):
        if by_epoch or "by_epoch" in sampler:
            sampler.by_epoch = by_epoch
    elif by_epoch and _is_a(sampler, InfiniteSampler, DATA_SAMPLERS):
        raise SettingError(f"under {sampler.type}, {loop.type} would never end its first epoch.")
    elif _is_a(loop, ObjectiveTrainLoop, LOOPS):
        raise SettingError(
            f"{loop.type} needs a DrawSampler to resume exactly. Use {sampler.type} with "
            "IterBasedTrainLoop or EpochBasedTrainLoop."
        )


def _fit_optim_wrapper(wrapper: Any) -> None:
    optimizer = wrapper.get("optimizer", {})
    kind = registered(optimizer.get("type"), OPTIMIZERS)
    if kind and "fused" not in accepted_arguments(kind):
        optimizer.pop("fused", None)
    if _is_a(wrapper, FusedOptimWrapper, OPTIM_WRAPPERS):
        return
    for switch in ("compile", "cuda_graphs"):  # ours alone has them
        wrapper.pop(switch, None)
    amp, name = wrapper.pop("amp", None), wrapper.setdefault("type", "OptimWrapper")
    if amp is not None and amp != _is_a(wrapper, AmpOptimWrapper, OPTIM_WRAPPERS):
        if name not in ("OptimWrapper", "AmpOptimWrapper"):
            raise SettingError(f"--amp and --no-amp cannot change the precision of {name}.")
        wrapper.type = "AmpOptimWrapper" if amp else "OptimWrapper"
        wrapper.pop("loss_scale", None)
        wrapper.pop("dtype", None)
        wrapper.update({"dtype": "bfloat16"} if amp else {})
    if not torch.cuda.is_available() and wrapper.get("dtype") not in (None, "bfloat16"):
        raise SettingError(f"on a CPU, {name} has only the dtype bfloat16.")


def _fit_checkpoint_hook(config: Config) -> None:
    """The stages need ours, which then works beside the other."""
    hook = config.default_hooks.get("checkpoint")
    if _is_a(hook, StageCheckpointHook, HOOKS):
        return
    ours: dict[str, Any] = dict(type="StageCheckpointHook")
    if _is_a(hook, CheckpointHook, HOOKS):
        hook.setdefault("greater_keys", [*CheckpointHook._default_greater_keys, *CAPTION_METRICS])
        hook.setdefault("save_param_scheduler", bool(config.get("param_scheduler")))
        if not hook.get("by_epoch", True):
            ours["interval"] = None
    config.default_hooks.stage_checkpoint = ours


def _fit_ranks(config: Config) -> None:
    fused = _is_a(config.optim_wrapper, FusedOptimWrapper, OPTIM_WRAPPERS)
    wrapper = config.get("model_wrapper_cfg")
    # A replica leaves the averaging of gradients to our wrapper.
    if not wrapper or (_is_a(wrapper, Replica, MODEL_WRAPPERS) and not fused):
        unused = config.get("find_unused_parameters", False)
        wrapper = dict(broadcast_buffers=False, find_unused_parameters=unused)
    config.model_wrapper_cfg = {**wrapper, "type": wrapper.get("type", "MMDistributedDataParallel")}
    if config.get("sync_bn"):
        if not torch.cuda.is_available():
            raise SettingError("sync_bn needs GPUs: torch's SyncBatchNorm has no form for a CPU.")
        if fused:  # its exchanges between the ranks wait for the host
            config.optim_wrapper.update(cuda_graphs=False, compile=False)
