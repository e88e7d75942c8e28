"""A set abstraction's steps for training on a CPU, where moving large tensors is the cost.

A ball has one row for each distinct point. Its first row also stands for its repeated slots, which
so count in the batch's statistics without being computed. Rows are float32 [R, C].
"""

from ....acceleration.scratch import scratch_linear
from .balls import RaggedBalls
from .norm import norm_relu
from .pooling import pooled_linear_norm

__all__ = ["RaggedBalls", "norm_relu", "pooled_linear_norm", "scratch_linear"]
