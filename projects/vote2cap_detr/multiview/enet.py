"""ENet (Paszke et al., 2016), as ScanRefer has it trained on ScanNet's frames."""

import re
from pathlib import Path

import torch
import torch.nn.functional as F
from mmcv.cnn import fuse_conv_bn
from mmdet3d.registry import MODELS
from torch import Tensor, nn

from ..compat.checkpoint_loading import load_from_local
from ..errors import InputError
from .image_network import ImageNetwork, Normalise

_MEAN, _STD = (0.496342, 0.466664, 0.440796), (0.277856, 0.28623, 0.291129)
_DILATIONS = (1, 2, None, 4, 1, 8, None, 16)  # None is a 5 × 5 in two steps
_NEGLIGIBLE = 1e-15
_SOURCE = "ScanRefer's README links it as scannetv2_enet.pth"

# The file numbers the blocks and their parts. Its classifier, block 26, is left out.
_NAMES = {
    r"0\.0\.(.*)": r"1.convolution.\1",
    r"(\d+)\.0\.0\.(.*)": r"\1.main.\2",
    r"(\d+)\.2\.(.*)": r"\1.activation.\2",
}


@MODELS.register_module()
class ENet(ImageNetwork):
    """The paper's image network."""

    width = 128
    image_size = (328, 256)
    smooth = False
    pooling = "max"

    def find_weights(self, named: Path | None) -> Path:
        if named is None:
            raise InputError(
                f"multi-view features need --frames DIR, and ENet as --enet FILE. {_SOURCE}."
            )
        return named

    def load(self, weights: Path) -> nn.Module:
        stored, network = load_from_local(weights), enet_layers()
        kept = {
            _our_name(str(key)): stored[key] for key in stored if not str(key).startswith("26.")
        }
        try:
            network.load_state_dict(kept)
        except RuntimeError as error:
            raise InputError(f"{weights}: not ScanNet's ENet. {_SOURCE}.") from error
        for block in network.eval():
            if isinstance(block, _Bottleneck):
                block.fuse()
        for weight in network.parameters():  # 7 % are subnormal, which slows a processor down
            weight.data[weight.abs() < _NEGLIGIBLE] = 0
        return network.to(memory_format=torch.channels_last)


def enet_layers() -> nn.Sequential:
    """Numbered as in the file."""
    return nn.Sequential(
        Normalise(_MEAN, _STD),
        _Stem(),
        *_norm_and_activation(16),
        _Bottleneck(16, 64, kept=0.99),
        *(_Bottleneck(64, 64, kept=0.99) for _ in range(4)),
        _Bottleneck(64, 128, kept=0.9),
        *(_Bottleneck(128, 128, kept=0.9, dilation=dilation) for dilation in _DILATIONS * 2),
    )


def _our_name(name: str) -> str:
    for theirs, ours in _NAMES.items():
        if match := re.fullmatch(theirs, name):
            return match.expand(ours)
    return name


def _norm_and_activation(width: int) -> tuple[nn.Module, nn.Module]:
    return nn.BatchNorm2d(width, eps=1e-3), nn.PReLU(width)


def _pointwise(in_width: int, width: int) -> nn.Module:
    """Dilation changes nothing here, but has torch use oneDNN, which is a quarter faster."""
    return nn.Conv2d(in_width, width, 1, dilation=2, bias=False)


def _halve(x: Tensor) -> Tensor:
    """As `max_pool2d` by 2, which takes many times as long on few channels."""
    x = torch.maximum(x[..., ::2, :], x[..., 1::2, :])
    return torch.maximum(x[..., ::2], x[..., 1::2])


class _Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(3, 13, 3, stride=2, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([self.convolution(images), _halve(images)], dim=1)


class _Bottleneck(nn.Module):
    """One that widens also halves the image. `kept` is the share that dropout kept in training."""

    def __init__(self, in_width: int, width: int, kept: float, dilation: int | None = 1) -> None:
        super().__init__()
        self.kept, self.extra_width = kept, width - in_width
        inner = width // 4
        if self.extra_width:
            reduce: nn.Module = nn.Conv2d(in_width, inner, 2, stride=2, bias=False)
        else:
            reduce = _pointwise(in_width, inner)
        if dilation:
            middle = [nn.Conv2d(inner, inner, 3, padding=dilation, dilation=dilation)]
        else:
            middle = [
                nn.Conv2d(inner, inner, (1, 5), padding=(0, 2), bias=False),
                nn.Conv2d(inner, inner, (5, 1), padding=(2, 0)),
            ]
        self.main = nn.Sequential(
            reduce,
            *_norm_and_activation(inner),
            *middle,
            *_norm_and_activation(inner),
            _pointwise(inner, width),
            nn.BatchNorm2d(width, eps=1e-3),
        )
        self.activation = nn.PReLU(width)

    def fuse(self) -> None:
        """Must follow loading. It moves the norms and `kept` into the convolutions."""
        layers = [each for each in fuse_conv_bn(self.main) if not isinstance(each, nn.Identity)]
        for weight in layers[-1].parameters():
            weight.data *= self.kept
        self.main = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        skip = F.pad(_halve(x), (0, 0, 0, 0, 0, self.extra_width)) if self.extra_width else x
        return self.activation(self.main(x).add_(skip))
