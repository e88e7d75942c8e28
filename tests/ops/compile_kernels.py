"""Compiles each Triton kernel for the GPUs that users have. It needs no GPU, and no interpreter."""

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from vote2cap_detr.ops.cuda import assignment, ball_query, sampling

KERNELS = [
    (
        sampling._sample,
        ["*fp32"] * 4 + ["*i64"] * 3 + ["i32"] * 3,
        dict(BUCKET=256, MAX_BUCKETS=256, GROUP=8),
    ),
    (
        ball_query._query,
        ["*fp32", "*fp32", "*i32", "i32", "fp32", "i32"],
        {},
    ),
    (assignment._assign, ["*fp32", "*i64", "*i64", "i32", "i32"], dict(BLOCK=256)),
]

for kernel, types, constants in KERNELS:
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    for capability in (80, 86, 90):
        source = ASTSource(kernel, signature, constants)
        if triton.compile(source, target=GPUTarget("cuda", capability, 32)).asm["cubin"]:
            print(kernel.__name__, capability)
