"""Hooks that keep a long run from being spoiled or lost."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from mmdet3d.registry import HOOKS
from mmengine.dist import all_reduce, barrier, is_main_process
from mmengine.hooks import Hook
from mmengine.runner import EpochBasedTrainLoop, Runner
from torch.nn.utils import get_total_norm
from torch.optim import Optimizer
from torch.utils.data import DataLoader

from ..errors import InputError
from ..io.processes import die_with_parent
from .checkpoint_hook import StageCheckpointHook
from .loop import ObjectiveTrainLoop
from .optimizer import FusedOptimWrapper
from .stage_folder import RESTART_ADVICE

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)  # srun passes on only the last


@HOOKS.register_module()
class NonFiniteStepHook(Hook):
    """Makes a non-finite step change neither the weights nor batch-norm statistics.

    Args:
        patience: After so many such steps in a row, training stops.
    """

    priority = "HIGH"  # before `EMAHook` copies the statistics

    def __init__(self, patience: int = 20) -> None:
        self.patience = patience
        self._failures = 0
        self._skipped = False

    def before_train(self, runner: Runner) -> None:
        buffers = runner.model.named_buffers()
        self._statistics = [buffer for name, buffer in buffers if ".running_" in name]
        self._last_good = [buffer.clone() for buffer in self._statistics]
        if not isinstance(runner.optim_wrapper, FusedOptimWrapper):  # which skips by itself
            runner.optim_wrapper.optimizer.register_step_pre_hook(self._skip_if_not_finite)

    def _skip_if_not_finite(self, optimizer: Optimizer, *_: object) -> None:
        weights = (each for group in optimizer.param_groups for each in group["params"])
        if not get_total_norm(each.grad for each in weights if each.grad is not None).isfinite():
            self._skipped = True
            optimizer.zero_grad()  # an optimizer passes over weights without a gradient

    def after_train_iter(self, runner: Runner, outputs: dict[str, Any], **_: Any) -> None:
        total = torch.as_tensor(outputs["loss"] + outputs.get("grad_norm", 0))
        skipped, self._skipped = self._skipped, False
        if total.isfinite() and not skipped:
            self._failures = 0
            _copy(self._statistics, into=self._last_good)
            return
        self.restore_statistics()
        self._failures += 1
        runner.logger.warning(f"Skipped iteration {runner.iter + 1}: loss or gradient not finite.")
        if self._failures >= self.patience:
            raise InputError(
                f"the loss or its gradient was not finite {self.patience} times in a row. The "
                "checkpoints are sound. Check the data, resume with --no-amp, or lower the rate "
                f"and {RESTART_ADVICE}."
            )

    def restore_statistics(self) -> None:
        _copy(self._last_good, into=self._statistics)


@HOOKS.register_module()
class SaveOnSignalHook(Hook):
    """On SIGTERM or Ctrl-C, finishes the batch, saves and exits. A second Ctrl-C exits at once."""

    priority = "LOWEST"

    def __init__(self) -> None:
        self._received = 0
        self._handlers: dict[signal.Signals, Callable | int | None] = {}

    def before_train(self, runner: Runner) -> None:
        self._handlers = {number: signal.signal(number, self._note) for number in _STOP_SIGNALS}
        for loop in filter(None, (runner.train_loop, runner.val_loop)):
            stop_workers(loop.dataloader)  # mmengine's loop starts them as it is built
            loop.dataloader.worker_init_fn = partial(_outlast, loop.dataloader.worker_init_fn)
            if hasattr(loop, "dataloader_iterator") and not isinstance(loop, ObjectiveTrainLoop):
                loop.dataloader_iterator = type(loop.dataloader_iterator)(loop.dataloader)

    def _note(self, number: int, frame: object) -> None:
        if self._received == number == signal.SIGINT:
            raise KeyboardInterrupt
        self._received = number

    def after_train_iter(self, runner: Runner, **_: Any) -> None:
        if runner.optim_wrapper.should_update():  # a snapshot holds no accumulated gradients
            self._stop_if_told(runner, runner.iter + 1)

    def after_val_iter(self, runner: Runner, **_: Any) -> None:
        if self._handlers:  # a scheduler may not wait for the end of a validation
            self._stop_if_told(runner, runner.iter)

    def after_train(self, runner: Runner) -> None:
        self._stop_if_told(runner, runner.iter)
        self.restore_handlers()

    def _stop_if_told(self, runner: Runner, iteration: int) -> None:
        received = torch.tensor(self._received)
        all_reduce(received, "max")  # ranks must stop at the same point
        if received:
            # mmengine cannot resume from within an epoch.
            if isinstance(runner.train_loop, EpochBasedTrainLoop) and iteration != runner.iter:
                runner.logger.info("Stopped. --resume continues from the last saved epoch.")
            else:
                _save(runner, iteration)
            barrier()  # a launcher kills the other ranks when the first one exits
            raise SystemExit(128 + int(received))

    def restore_handlers(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())


@contextmanager
def saving_when_out_of_memory(runner: Runner) -> Iterator[None]:
    """Around `runner.train()`. A batch with unusually many objects may come hours into a run."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        # Only the first rank writes, and a snapshot holds no accumulated gradients.
        has_progress = isinstance(runner._train_loop, ObjectiveTrainLoop) and runner.iter > 0
        if has_progress and is_main_process() and runner.optim_wrapper.should_update():
            for hook in runner.hooks:
                if isinstance(hook, NonFiniteStepHook):
                    hook.restore_statistics()  # which the unfinished step has moved
            _save(runner, runner.iter)
        raise InputError(
            f"the GPU ran out of memory ({'. '.join(str(error).split('. ')[1:3])}). Free it of "
            "other programs and --resume, or resume with --cfg-options val_dataloader.batch_size=1 "
            "optim_wrapper.cuda_graphs=False model.cuda_graphs=False. If that is not enough, halve "
            "train_dataloader.batch_size, double optim_wrapper.accumulative_counts, and "
            f"{RESTART_ADVICE}."
        ) from None


def _save(runner: Runner, iteration: int) -> None:
    for hook in runner.hooks:
        if isinstance(hook, StageCheckpointHook):
            hook.save_snapshot(runner, iteration)
    runner.logger.info(f"Saved iteration {iteration}. Continue with --resume.")


def _copy(values: list[torch.Tensor], into: list[torch.Tensor]) -> None:
    if values:  # a model may have no batch norm
        torch._foreach_copy_(into, values)


def stop_workers(loader: DataLoader) -> None:
    """Left to the garbage collector, each worker would be waited for in vain for 5 s."""
    workers: Any = loader._iterator
    if workers is not None:
        workers._shutdown_workers()
        loader._iterator = None


def _outlast(initialise: Callable[[int], None] | None, worker: int) -> None:
    """Terminals and schedulers also signal the workers, whose death would cut the saving short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    die_with_parent()
    if initialise:
        initialise(worker)
