"""Muon (Jordan et al., 2024) for a network's matrices, and AdamW for its other weights."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from mmdet3d.registry import OPTIMIZERS
from torch import Tensor
from torch.optim.adamw import adamw

_MIN_SIDE, _MAX_ASPECT = 32, 8  # which leave out inputs, outputs and word embeddings
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ADAMW_RMS = 0.2  # of a typical update by AdamW, so that both can share a rate


@OPTIMIZERS.register_module()
class MuonWithAdamW(torch.optim.Optimizer):
    """`torch.optim.Muon` takes only matrices, and launches a dozen kernels for each. This treats
    those of one shape at once, and skips a step without asking the GPU, as a fused AdamW does.

    Args:
        weight_decay: Of the matrices. The other weights have none.
        momentum: Muon's.
        betas: AdamW's.
    """

    found_inf: Tensor | None = None  # 1 makes the next step change nothing

    def __init__(
        self,
        params: Iterable[Any],
        lr: float,
        weight_decay: float = 0.05,
        momentum: float = 0.95,
        betas: tuple[float, float] = (0.9, 0.99),
    ) -> None:
        options = dict(lr=lr, weight_decay=weight_decay, momentum=momentum, betas=betas)
        super().__init__(params, options | {"fused": True})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape: dict[torch.Size | None, list[Tensor]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape if _is_hidden_matrix(weight) else None].append(weight)
            for shape, weights in by_shape.items():
                with torch.autocast(weights[0].device.type, enabled=False):
                    (self._step_muon if shape else self._step_adamw)(weights, group)

    def _step_muon(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        averages = self._states(weights, "momentum_buffer")
        old = torch.stack([*weights, *averages]).unflatten(0, (2, -1))
        gradient = torch.stack(_gradients(weights))
        average = gradient.lerp(old[1], group["momentum"])
        direction = orthogonalise(gradient.lerp(average, group["momentum"]))
        change = direction * (_ADAMW_RMS * max(gradient.shape[1:]) ** 0.5)
        moved = old[0] - group["lr"] * change.add_(old[0], alpha=group["weight_decay"])
        new = torch.stack([moved, average])
        if self.found_inf is not None:
            new = torch.where(self.found_inf > 0, old, new)
        torch._foreach_copy_([*weights, *averages], new.flatten(0, 1).unbind())

    def _step_adamw(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        adamw(
            weights,
            _gradients(weights),
            self._states(weights, "exp_avg"),
            self._states(weights, "exp_avg_sq"),
            [],
            self._states(weights, "step", shape=()),
            fused=True,
            found_inf=self.found_inf,
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            lr=group["lr"],
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )

    def _states(
        self, weights: list[Tensor], name: str, shape: Sequence[int] | None = None
    ) -> list[Tensor]:
        for weight in weights:
            if name not in self.state[weight]:
                self.state[weight][name] = weight.new_zeros(
                    weight.shape if shape is None else shape
                )
        return [self.state[weight][name] for weight in weights]


def orthogonalise(matrices: Tensor) -> Tensor:
    """Matrices [n, rows, columns] with their singular values brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.float()


def _is_hidden_matrix(weight: Tensor) -> bool:
    sides = sorted(weight.shape)
    return len(sides) == 2 and sides[0] >= _MIN_SIDE and sides[1] <= _MAX_ASPECT * sides[0]


def _gradients(weights: list[Tensor]) -> list[Tensor]:
    return [weight.grad for weight in weights if weight.grad is not None]
