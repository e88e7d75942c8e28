"""The training loop: it keeps the GPU fed, and makes each iteration depend on its number alone."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import torch
from mmdet3d.registry import LOOPS
from mmengine.runner import IterBasedTrainLoop, Runner
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from ..datasets.batch import Annotations
from ..datasets.sampler import derive_seed
from ..models import CaptioningDetector
from .distributed import bare_model
from .optimizer import FusedOptimWrapper

_LOOK_AHEAD = 2
_HISTORY_LENGTH = 5000  # mmengine copies a value's whole history to append to it
_PREPARING, _STEPPING = range(2)


def has_own_step(kind: type) -> bool:
    """Whether a detector overrides what calling its objective's phases would pass over."""
    names = ("train_step", "forward", "loss")
    return any(getattr(kind, name) is not getattr(CaptioningDetector, name) for name in names)


@LOOPS.register_module()
class ObjectiveTrainLoop(IterBasedTrainLoop):
    """Counts iterations over a `DrawSampler`, and calls the epoch hooks at each real epoch.

    With a `FusedOptimWrapper` it calls the objective's phases itself: while a step runs, the next
    batches are copied, sampled and searched on another CUDA stream. With another wrapper, with DDP,
    or for a model with a `loss` or `train_step` of its own, it calls `train_step`.

    Args:
        max_epochs: The length in passes over the data, however many ranks share them.
        max_iters: The length in iterations, which takes precedence.
    """

    _epoch: int

    def __init__(
        self,
        runner: Runner,
        dataloader: Any,
        max_epochs: int | None = None,
        max_iters: int | None = None,
        val_begin: int = 1,
        val_interval: int = 1000,
        dynamic_intervals: list[tuple[int, int]] | None = None,
    ) -> None:
        super().__init__(
            runner, dataloader, max_iters or 0, val_begin, val_interval, dynamic_intervals
        )
        self._max_iters = max_iters or (max_epochs or 0) * len(self.dataloader)
        self._max_epochs = math.ceil(self._max_iters / len(self.dataloader))
        self.model = bare_model(runner)
        device = self.model.data_preprocessor.device
        on_gpu = torch.device(device).type == "cuda"
        self._stream = torch.cuda.Stream(priority=-1) if on_gpu else None
        self._ready: deque[tuple[Any, Any]] = deque()
        self._in_epoch = False

    def run(self) -> nn.Module:
        self.runner.call_hook("before_train")
        self._in_phases = self._can_run_in_phases()
        self.dataloader.sampler.seed = self.runner.seed  # which resuming restores
        self.dataloader.sampler.start = self._iter * self.dataloader.batch_size
        self._upcoming = self._prepared_batches(self._iter)
        for _ in range(_LOOK_AHEAD):
            self._look_ahead()
        if self._iter > 0:
            self._catch_up()
        self.runner.model.train()
        while self._iter < self._max_iters and not self.stop_training:
            if not self._in_epoch:
                self._in_epoch = True
                self.runner.call_hook("before_train_epoch")
            batch, prepared = self._ready.popleft()
            if prepared:
                prepared.wait()
            self.run_iter(batch)
            if self._is_between_epochs():
                self._end_epoch()
            self._validate_if_due()
        if self._in_epoch:
            self._end_epoch()
        self.runner.call_hook("after_train")
        return self.runner.model

    def run_iter(self, data_batch: Any) -> None:
        runner = self.runner
        runner.call_hook("before_train_iter", batch_idx=self._iter, data_batch=data_batch)
        self._seed(self._iter, _STEPPING)
        terms = self._step(data_batch)
        self._look_ahead()
        # The step's one wait for the GPU, after which its inputs are safe to free.
        outputs = dict(zip(terms, torch.stack([*terms.values()]).detach().cpu(), strict=True))
        runner.call_hook(
            "after_train_iter", batch_idx=self._iter, data_batch=data_batch, outputs=outputs
        )
        self._iter += 1
        for history in runner.message_hub.log_scalars.values():
            history.max_length = _HISTORY_LENGTH

    def _can_run_in_phases(self) -> bool:
        return (
            isinstance(self.runner.optim_wrapper, FusedOptimWrapper)
            and not isinstance(self.runner.model, DistributedDataParallel)
            and not has_own_step(type(self.model))
        )

    def _step(self, batch: Any) -> dict[str, torch.Tensor]:
        wrapper, objective = self.runner.optim_wrapper, self.model.objective
        if not self._in_phases:
            terms = self.runner.model.train_step(batch, optim_wrapper=wrapper)
            device = self.model.data_preprocessor.device
            return {name: torch.as_tensor(term, device=device) for name, term in terms.items()}
        with wrapper.optim_context(self.runner.model):
            return wrapper.minimize(self.model, objective.losses, objective.rollout(batch))

    def _prepared_batches(self, first: int) -> Iterator[tuple[Any, Any]]:
        """Each with the CUDA event, if any, after which it is ready."""
        for iteration, batch in zip(range(first, self._max_iters), self.dataloader, strict=False):
            if not self._in_phases:
                yield batch, None
                continue
            self._seed(iteration, _PREPARING)
            with torch.cuda.stream(self._stream):
                data = self.model.data_preprocessor(batch, training=True)
                annotations = Annotations.of(data["data_samples"])
                step = self.model.objective.prepare(data["inputs"]["points"], annotations)
            yield step, self._stream and self._stream.record_event()

    def _is_between_epochs(self) -> bool:
        return self._iter % len(self.dataloader) == 0 or self._iter == self._max_iters

    def _end_epoch(self) -> None:
        self.runner.call_hook("after_train_epoch")
        self._epoch, self._in_epoch = self._epoch + 1, False

    def _catch_up(self) -> None:
        """A snapshot may precede its iteration's epoch hooks and validation."""
        current = (self._iter - 1) // len(self.dataloader)
        if self._epoch <= current:
            self._epoch = current
            if self._is_between_epochs():
                self._end_epoch()
        self._validate_if_due()

    def _look_ahead(self) -> None:
        if upcoming := next(self._upcoming, None):
            self._ready.append(upcoming)

    def _seed(self, iteration: int, phase: int) -> None:
        seed = derive_seed(self.runner.seed, self.runner.rank, iteration, phase)
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` visits every device
        if self._stream:
            torch.cuda.manual_seed(seed)

    def _validate_if_due(self) -> None:
        self._decide_current_val_interval()
        due = self._iter % self.val_interval == 0 and self._iter >= self.val_begin
        if self.runner.val_loop is not None and (due or self._iter == self._max_iters):
            modes = [(module, module.training) for module in self.runner.model.modules()]
            self.runner.val_loop.run()
            for module, training in modes:  # a hook may have chosen some for the whole epoch
                module.training = training
