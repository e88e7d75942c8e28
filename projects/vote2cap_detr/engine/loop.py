"""The training loop: it keeps the GPU fed, and makes each iteration depend on its number alone."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import torch
from mmdet3d.registry import LOOPS
from mmengine.model import is_model_wrapper
from mmengine.runner import IterBasedTrainLoop, Runner
from torch import nn

from ..datasets.sampler import derive_seed
from ..models.objectives import Step

_LOOK_AHEAD = 2
_HISTORY_LENGTH = 5000  # mmengine copies a value's whole history to append to it
_PREPARING, _STEPPING = range(2)


@LOOPS.register_module()
class ObjectiveTrainLoop(IterBasedTrainLoop):
    """Minimises the model's objective with a `FusedOptimWrapper`, over a `DrawSampler`.

    While a step runs, the next batches are copied, sampled and searched on another CUDA stream.

    Args:
        max_epochs: The length in passes over the data, however many ranks share them.
        max_iters: The length in iterations, which takes precedence.
    """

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
        self.model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        self.model.objective.study(self.dataloader.dataset)
        device = self.model.data_preprocessor.device
        on_gpu = torch.device(device).type == "cuda"
        self._stream = torch.cuda.Stream(priority=-1) if on_gpu else None
        self._ready: deque[tuple[Step, Any]] = deque()

    def run(self) -> nn.Module:
        self.runner.call_hook("before_train")
        self.runner.call_hook("before_train_epoch")
        self.dataloader.sampler.seed = self.runner.seed  # which resuming restores
        self.dataloader.sampler.start = self._iter * self.dataloader.batch_size
        self._upcoming = self._prepared_steps(self._iter)
        for _ in range(_LOOK_AHEAD):
            self._look_ahead()
        if self._iter > 0:
            self._validate_if_due()  # the run may have ended between checkpoint and validation
        self.runner.model.train()
        while self._iter < self._max_iters and not self.stop_training:
            step, prepared = self._ready.popleft()
            if prepared:
                prepared.wait()
            self.run_iter(step)
            self._validate_if_due()
        self.runner.call_hook("after_train_epoch")
        self.runner.call_hook("after_train")
        return self.runner.model

    def run_iter(self, data_batch: Step) -> None:
        runner, objective = self.runner, self.model.objective
        runner.call_hook("before_train_iter", batch_idx=self._iter, data_batch=data_batch)
        self._seed(self._iter, _STEPPING)
        with runner.optim_wrapper.optim_context(runner.model):
            terms = runner.optim_wrapper.minimize(objective.losses, objective.explore(data_batch))
        self._look_ahead()
        # The step's one wait for the GPU, after which its inputs are safe to free.
        outputs = dict(zip(terms, torch.stack([*terms.values()]).tolist(), strict=True))
        runner.call_hook(
            "after_train_iter", batch_idx=self._iter, data_batch=data_batch, outputs=outputs
        )
        self._iter += 1
        for history in runner.message_hub.log_scalars.values():
            history.max_length = _HISTORY_LENGTH

    def _prepared_steps(self, first: int) -> Iterator[tuple[Step, Any]]:
        for iteration, batch in zip(range(first, self._max_iters), self.dataloader, strict=False):
            self._seed(iteration, _PREPARING)
            with torch.cuda.stream(self._stream):
                data = self.model.data_preprocessor(batch, training=True)
                step = self.model.objective.prepare(data["inputs"]["points"], data["data_samples"])
            yield step, self._stream and self._stream.record_event()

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
            self.runner.val_loop.run()
            self.runner.model.train()
