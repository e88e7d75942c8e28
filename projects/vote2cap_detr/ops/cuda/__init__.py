"""The GPU's forms of the ops. Import those that use Triton only after `uses_triton`."""

import logging
from functools import cache

import torch
from mmengine.logging import print_log
from torch import Tensor


def uses_triton(tensor: Tensor) -> bool:
    return tensor.is_cuda and _triton_runs()


@cache
def _triton_runs() -> bool:
    try:
        from .ball_query import ball_query

        origin = torch.zeros(1, 1, 3, device="cuda")
        ball_query(origin, origin, 1.0, 1)
    except Exception as error:  # no Triton, no C compiler for its launcher, or an old GPU
        print_log(
            f"Triton cannot run here ({error}). The model runs uncompiled, and its point "
            "operations run on the CPU: the results are the same, but slower.",
            "current",
            logging.WARNING,
        )
        return False
    return True
