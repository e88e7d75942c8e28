"""Hooks that keep a long run from being spoiled or lost."""

import math
import signal
from typing import Any

import torch
from mmdet3d.registry import HOOKS
from mmengine.dist import all_reduce
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ..errors import InputError
from .checkpoints import StageCheckpointHook


@HOOKS.register_module()
class NonFiniteStepHook(Hook):
    """Undoes what a non-finite step did to batch-norm statistics; the optimizer has skipped it.

    Args:
        patience: After so many such steps in a row, training stops.
    """

    def __init__(self, patience: int = 20) -> None:
        self.patience = patience
        self._failures = 0

    def before_train(self, runner: Runner) -> None:
        buffers = runner.model.named_buffers()
        self._statistics = [buffer for name, buffer in buffers if ".running_" in name]
        self._last_good = [buffer.clone() for buffer in self._statistics]

    def after_train_iter(self, runner: Runner, outputs: dict[str, float], **_: Any) -> None:
        if math.isfinite(outputs["loss"] + outputs["grad_norm"]):
            self._failures = 0
            torch._foreach_copy_(self._last_good, self._statistics)
            return
        torch._foreach_copy_(self._statistics, self._last_good)
        self._failures += 1
        runner.logger.warning(f"Skipped iteration {runner.iter + 1}: its loss is not finite.")
        if self._failures >= self.patience:
            raise InputError(
                f"the loss or its gradient was not finite {self.patience} times in a row. The "
                "checkpoints are sound. Check the data, lower the rate, or pass --no-amp."
            )


@HOOKS.register_module()
class SaveOnSignalHook(Hook):
    """On SIGTERM or Ctrl-C, finishes the iteration, saves it and exits. A second Ctrl-C is not
    waited on."""

    priority = "LOWEST"

    def before_train(self, runner: Runner) -> None:
        self._received = 0
        self._handlers = {
            number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)
        }

    def _note(self, number: int, frame: object) -> None:
        if self._received == number == signal.SIGINT:
            raise KeyboardInterrupt
        self._received = number

    def after_train_iter(self, runner: Runner, **_: Any) -> None:
        received = torch.tensor(self._received)
        all_reduce(received, "max")  # ranks must stop at the same iteration
        if received:
            for hook in runner.hooks:
                if isinstance(hook, StageCheckpointHook):
                    hook.save_snapshot(runner)
            runner.logger.info(f"Saved iteration {runner.iter + 1}. Continue with --resume.")
            self._restore_handlers()
            raise SystemExit(128 + int(received))

    def after_train(self, runner: Runner) -> None:
        self._restore_handlers()
        if self._received:
            raise SystemExit(128 + self._received)

    def _restore_handlers(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
