"""mmengine's `AmpOptimWrapper` insists on a GPU, though its bf16 runs on a CPU too."""

from functools import partial

import torch
from mmengine.optim.optimizer import amp_optimizer_wrapper

if not torch.cuda.is_available():
    amp_optimizer_wrapper.is_cuda_available = lambda: True
    amp_optimizer_wrapper.GradScaler = partial(torch.amp.GradScaler, enabled=False)
