"""torch's dropout, with a faster form for a CPU."""

import torch
from torch import Tensor, nn

from .cpu import dropout as cpu


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.is_cuda or torch.compiler.is_compiling():
            return super().forward(input)
        return cpu.dropout(input, self.p)
