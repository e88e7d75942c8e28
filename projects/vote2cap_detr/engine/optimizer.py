"""One update of the weights, with as few kernel launches as possible and no wait for the GPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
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
        groups = self.optimizer.param_groups
        self.weights = [each for group in groups for each in group["params"] if each.requires_grad]
        self.weights.sort(key=lambda each: each.numel() % 4 > 0)  # keeps most gradients aligned
        sample = self.weights[0]
        self.device = sample.device
        has_bf16 = sample.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        self.amp = has_bf16 if amp is None else amp
        self.compile = compile and uses_triton(sample)
        self.graphs = GraphCache(cuda_graphs)
        self.gradient_norm = sample.new_zeros(())

    @cached_property
    def gradient(self) -> Tensor:
        """Made on first use, since loading a checkpoint may resize the vocabulary."""
        sizes = [weight.numel() for weight in self.weights]
        flat = self.weights[0].new_zeros(sum(sizes))
        for weight, part in zip(self.weights, flat.split(sizes), strict=True):
            if weight.grad is not None:
                part.copy_(weight.grad.flatten())
            weight.grad = part.view_as(weight)
        return flat

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        # Cached casts would outlive the graph that made them.
        autocast = torch.autocast(self.device.type, torch.bfloat16, self.amp, cache_enabled=False)
        with super().optim_context(model), autocast:
            yield

    def minimize(self, losses: Losses, inputs: Any) -> dict[str, Tensor]:
        """Take a step down the sum of the `loss_*` terms. Call it inside `optim_context`."""
        terms, gradient = self.graphs.run(self._differentiate, losses, inputs)
        self.gradient.add_(gradient, alpha=self.scale_loss(1))
        self._inner_count += 1
        if self.should_update():
            self.step()
            self.zero_grad()
        return terms | {"grad_norm": self.gradient_norm}

    def _differentiate(self, losses: Losses, inputs: Any) -> tuple[dict[str, Tensor], Tensor]:
        with fused_blocks(self.compile):
            terms = losses(inputs)
            total = torch.stack([term for name, term in terms.items() if "loss" in name]).sum()
            with torch.autocast(self.device.type, enabled=False):
                parts = torch.autograd.grad(total, self.weights, materialize_grads=True)
        terms = {name: term.detach() for name, term in {"loss": total, **terms}.items()}
        gradient = torch.cat([part.flatten() for part in parts])
        gradient[0] += 0 * terms["loss"]  # so that every rank learns of a non-finite loss
        return terms, gradient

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
