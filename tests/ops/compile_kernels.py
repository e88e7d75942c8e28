"""Compiles each Triton kernel, as its op launches it, for the GPUs that users have. It needs no
GPU, and no interpreter."""

from functools import partial
from types import SimpleNamespace

import torch
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from vote2cap_detr.ops.cuda import assignment, ball_query, sampling


def compile_only(kernel, grid, *args, **kwargs):
    compiled = kernel.warmup(*args, grid=grid, **kwargs)
    if compiled.asm["cubin"]:
        print(kernel.__name__, compiled.metadata.target.arch, compiled.metadata.num_warps)


def pretend_gpu(capability):
    return SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )


JITFunction.__getitem__ = lambda kernel, grid: partial(compile_only, kernel, grid)
xyz = torch.rand(1, 40_000, 3)
for capability in (80, 86, 90):
    driver.set_active(pretend_gpu(capability))
    sampling.farthest_point_sample(xyz, 2048)
    ball_query.ball_query(xyz, xyz[:, :2048], 0.2, 64)
    assignment.assign(torch.zeros(1, 128, 256), torch.ones(1, dtype=torch.long))
