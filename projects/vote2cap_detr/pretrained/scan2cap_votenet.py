"""The names and layouts of Scan2Cap's VoteNet, and ours for them."""

import re
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

from ..checkpoints.contents import Weights
from ..errors import InputError

FIRST_LAYER = "backbone_net.sa1.mlp_module.layer0.conv.weight"

_CLASSES = 18
# Applied in order, each to the result of those before.
_RENAMES = (
    (r"^backbone_net\.sa(\d)", lambda level: f"encoder.levels.{int(level[1]) - 1}"),
    (r"^backbone_net\.fp(\d)\.mlp", lambda step: f"encoder.propagations.{int(step[1]) - 1}.mlps"),
    (r"^proposal\.vote_aggregation", "bbox_head.pooling"),
    (r"mlp_module\.layer(\d)\.conv", r"linears.\1"),
    (r"mlp_module\.layer(\d)\.bn\.bn", r"norms.\1"),
    (r"\.bn\.bn\.", ".bn."),
    (r"^vgen\.conv3", "bbox_head.voter.conv_out"),
    (r"^vgen\.(conv|bn)(\d)", lambda it: f"bbox_head.voter.vote_conv.{int(it[2]) - 1}.{it[1]}"),
    (r"^proposal\.proposal\.0", "bbox_head.outputs.shared_convs.layer0.conv"),
    (r"^proposal\.proposal\.1", "bbox_head.outputs.shared_convs.layer0.bn"),
    (r"^proposal\.proposal\.3", "bbox_head.outputs.shared_convs.layer1.conv"),
    (r"^proposal\.proposal\.4", "bbox_head.outputs.shared_convs.layer1.bn"),
)
_LAST_LAYER = re.compile(r"proposal\.proposal\.6\.(weight|bias)")
_OUTPUTS = [2, 3, 2, 4 * _CLASSES, _CLASSES]  # objectness, centre, heading, size, class


def translate(weights: Weights) -> dict[str, Tensor]:
    """Our state dict for theirs. A name that no rule knows stays as it is, to be refused."""
    ours = {}
    for name, value in weights.items():
        if (last := _LAST_LAYER.fullmatch(name)) and value.shape[:1] == (sum(_OUTPUTS),):
            objectness, centre, _, size, classes = value.split(_OUTPUTS)
            ours[f"bbox_head.outputs.conv_cls.{last[1]}"] = torch.cat([objectness, classes])
            ours[f"bbox_head.outputs.conv_reg.{last[1]}"] = torch.cat([centre, size])
            continue
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        ours[name] = value.flatten(1) if ".linears." in name and value.ndim > 2 else value
    return ours


def read_mean_sizes(path: str | Path) -> Tensor:
    """From Scan2Cap's `scannet_reference_means.npz`, whose one array is `arr_0`."""
    try:
        with np.load(path) as arrays:
            sizes = arrays["mean_sizes" if "mean_sizes" in arrays else "arr_0"].astype(np.float32)
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not an NPZ file with `arr_0` or `mean_sizes`.") from error
    if sizes.shape != (_CLASSES, 3) or not (sizes > 0).all():
        raise InputError(f"{path}: needs three positive lengths for each of {_CLASSES} classes.")
    return torch.from_numpy(sizes)
