"""Readying a model for a stage: its vocabulary, what is frozen, and the weights it starts from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mmdet3d.registry import DATASETS, HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch import nn

from ..checkpoints.contents import NoCaptionerError, checkpoint_errors, read_words
from ..checkpoints.warm_start import adopt_words, warm_start
from ..compat.checkpoint_loading import read_checkpoint
from ..errors import SettingError
from .distributed import bare_model


def set_up_training(model: Any, runner: Runner) -> None:
    """All that changes the weights' shapes, or which of them learn."""
    loaded = read_checkpoint(runner._load_from).get("state_dict", {}) if runner._load_from else {}
    if loaded:
        starts = [] if runner._resume else model.pretrained
        model.pretrained = [rest for each in starts for rest in each.beyond(loaded, model)]
    for start in model.pretrained:
        if start.part in ("", "caption_head"):
            with checkpoint_errors(start.checkpoint):
                adopt_words(model, start.read())
    adopt_words(model, loaded)
    model.objective.setup(DATASETS.build(runner.cfg.train_dataloader.dataset))
    if runner._resume and model.caption_head and (words := read_words(loaded)):
        model.caption_head.set_vocabulary(words)  # the optimizer's state has their size
    model.freeze(_weights_at_rate_zero(model, runner.cfg.optim_wrapper.get("paramwise_cfg") or {}))


@HOOKS.register_module()
class TrainingSetupHook(Hook):
    """Sets up training, unless the runner has, and makes a warm start of the checkpoint."""

    priority = "HIGHEST"  # before hooks that copy the model or load the checkpoint, as EMA's does

    _from_init_cfg: tuple[str, ...] = ()
    _frozen: Sequence[tuple[str, nn.Parameter]] = ()

    def before_run(self, runner: Runner) -> None:
        model = bare_model(runner)
        if model.objective and not model.objective.is_set_up:
            set_up_training(model, runner)
        self._from_init_cfg = tuple(f"{each.part}." for each in model.pretrained)

    def before_train(self, runner: Runner) -> None:
        weights = bare_model(runner).named_parameters()
        self._frozen = [(name, weight) for name, weight in weights if not weight.requires_grad]

    def after_train_iter(self, runner: Runner, **_: Any) -> None:
        for name, weight in self._frozen:
            if weight.requires_grad:
                raise SettingError(
                    f"{name} is frozen for the whole stage, so the optimizer may lack it. To "
                    "freeze it for a while, let the hook do that, and leave it out of `frozen`."
                )

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        model = bare_model(runner)
        if model.objective and runner._resume:
            _spare_warnings(runner, checkpoint)
        elif model.objective:
            own = model.state_dict()
            filled = {name: own[name] for name in own if name.startswith(self._from_init_cfg)}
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


def _weights_at_rate_zero(model: nn.Module, options: Mapping[str, Any]) -> Iterator[nn.Parameter]:
    """Unless they are frozen, a schedule's floor lifts their rate, and batch norms drift."""
    custom = options.get("custom_keys", {})
    keys = sorted(sorted(custom), key=len, reverse=True)  # mmengine's order of precedence
    for name, weight in model.named_parameters():
        key = next((key for key in keys if key in name), None)
        if key is not None and custom[key].get("lr_mult") == 0:
            yield weight
