"""One update of the weights, with as few kernel launches as possible and no wait for the GPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmdet3d.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS
from mmengine.dist import all_reduce
from mmengine.logging import MMLogger
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper
from torch import Tensor, nn

from ..acceleration.fusion import fused_blocks
from ..acceleration.graphs import GraphCache
from ..ops.cuda import uses_triton

Losses = Callable[[Any], dict[str, Tensor]]


@OPTIM_WRAPPERS.register_module()
class FusedOptimWrapper(OptimWrapper):
    """Keeps all gradients in one buffer, averages it over ranks, and skips a non-finite one.

    Args:
        amp: Compute in bf16, which needs no loss scaling. By default on GPUs that have it.
        compile: On a GPU, fuse each block's kernels with `torch.compile`.
        cuda_graphs: On a GPU, replay the forward and backward pass as one graph.
    """

    def __init__(
        self, amp: bool | None = None, compile: bool = True, cuda_graphs: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.weights: list[Tensor] = []
        self._learning: list[int] = []
        self.gradient = sample = self.optimizer.param_groups[0]["params"][0].new_zeros(0)
        self.device = sample.device
        has_bf16 = sample.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        self.amp = has_bf16 if amp is None else amp
        self.compile = compile and uses_triton(sample)
        self.graphs = GraphCache(uses_triton if cuda_graphs else None)
        self.gradient_norm = sample.new_zeros(())

    def _gather_gradients(self) -> None:
        """Put those of the weights that learn into the buffer. A hook may change which do."""
        groups = self.optimizer.param_groups
        weights = [each for group in groups for each in group["params"] if each.requires_grad]
        if (learning := [*map(id, weights)]) == self._learning:
            return
        self._learning = learning
        for weight in self.weights:
            if not weight.requires_grad:
                weight.grad = None
        # This order keeps most gradients aligned.
        self.weights = sorted(weights, key=lambda each: each.numel() % 4 > 0)
        sizes = [weight.numel() for weight in self.weights]
        self.gradient = self.gradient.new_zeros(sum(sizes))
        for weight, part in zip(self.weights, self.gradient.split(sizes), strict=True):
            if weight.grad is not None:
                part.copy_(weight.grad.flatten())
            weight.grad = part.view_as(weight)
        self.graphs.clear()

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        self._gather_gradients()
        # Cached casts would outlive the graph that made them.
        autocast = torch.autocast(self.device.type, torch.bfloat16, self.amp, cache_enabled=False)
        with super().optim_context(model), autocast:
            yield

    def minimize(self, model: Any, losses: Losses, inputs: Any) -> dict[str, Tensor]:
        """Take a step down the model's total of `losses(inputs)`, inside `optim_context`."""
        terms, gradient = self.graphs.run(self._differentiate, model, losses, inputs, reads=model)
        self.gradient.add_(gradient, alpha=self.scale_loss(1))
        self._inner_count += 1
        if self.should_update():
            self.step()
            self.zero_grad()
        return terms | {"grad_norm": self.gradient_norm}

    def _differentiate(
        self, model: Any, losses: Losses, inputs: Any
    ) -> tuple[dict[str, Tensor], Tensor]:
        with fused_blocks(self.compile):
            total, terms = model.parse_losses(losses(inputs))
            with torch.autocast(self.device.type, enabled=False):
                parts = torch.autograd.grad(total, self.weights, materialize_grads=True)
        terms = {name: term.detach().float() for name, term in terms.items()}
        gradient = torch.cat([part.flatten() for part in parts])
        gradient[0] += 0 * terms["loss"]  # so that every rank learns of a non-finite loss
        return terms, gradient

    def update_params(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        """What `train_step` calls in place of `minimize`."""
        self._gather_gradients()
        self.gradient[0] += 0 * loss.detach()
        super().update_params(loss, *args, **kwargs)
        self.message_hub.update_scalar("train/grad_norm", self.gradient_norm)

    def step(self, **kwargs: Any) -> None:
        all_reduce(self.gradient, "mean")
        self.gradient_norm = self.gradient.norm()
        if self.clip_grad_kwargs:
            holder = self.gradient.detach()
            holder.grad = self.gradient
            self.clip_func(holder, **self.clip_grad_kwargs)
        broken = ~self.gradient_norm.isfinite()
        if self.optimizer.defaults.get("fused"):
            self.optimizer.found_inf = broken.float()  # its kernel then changes nothing
        elif broken:
            return
        self.optimizer.step(**kwargs)

    def zero_grad(self, **kwargs: Any) -> None:
        self.gradient.zero_()


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class MergedGroupsConstructor(DefaultOptimWrapperConstructor):
    """Under `paramwise_cfg` mmengine makes, and logs, one group per weight, and each group costs
    its own kernel launches. This merges those with equal options, the highest rate first."""

    def add_params(self, params: list[dict], module: nn.Module, **position: Any) -> None:
        if position:  # the base class's recursion
            super().add_params(params, module, **position)
            return
        singles: list[dict] = []
        logger = MMLogger.get_current_instance()
        logger.disabled = True
        try:
            super().add_params(singles, module)
        finally:
            logger.disabled = False
        merged: dict[str, dict] = {}
        for single in singles:
            weights = single.pop("params")
            merged.setdefault(repr(single), {**single, "params": []})["params"] += weights
        params += sorted(merged.values(), key=lambda each: -each.setdefault("lr", self.base_lr))
