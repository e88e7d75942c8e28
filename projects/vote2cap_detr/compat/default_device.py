"""mmengine would also choose Apple's `mps` and other accelerators, which our ops do not serve."""

import torch
from mmengine.device import utils

utils.DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
