"""What the projection asks of an image network."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from ..parts import accepted_arguments
from .grid import Size


class ImageNetwork(ABC):
    """A network's settings. It holds no weights, so a model can have one that it never loads.

    A subclass keeps each of its constructor's arguments under the same name.
    """

    width: int  # of the features
    image_size: Size  # that it takes
    smooth: bool  # whether images are resized with a filter, or by picking pixels
    pooling: Literal["max", "mean"]  # over the frames that see a point

    @abstractmethod
    def find_weights(self, named: Path | None) -> Path:
        """The file to load, given what the user has named."""

    @abstractmethod
    def load(self, weights: Path) -> nn.Module:
        """From images [B, 3, H, W] in 0..255 to features [B, width, any, any] of the same view."""

    @property
    def settings(self) -> dict[str, Any]:
        """Its config, in full and with the width. Prepared data records this."""
        names = ("width", *accepted_arguments(type(self)))
        settings = {"type": type(self).__name__, **{name: getattr(self, name) for name in names}}
        return json.loads(json.dumps(settings))  # as it will be read back


class Normalise(nn.Module):
    """Images in 0..255, by each channel's mean and deviation in 0..1."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        for name, values in (("mean", mean), ("std", std)):
            self.register_buffer(name, 255 * torch.tensor(values), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        # Whole rows of pixels take a tenth as long as broadcasting over three channels.
        rows, width = images.movedim(1, -1).flatten(2), images.shape[-1]
        rows = (rows - self.mean.repeat(width)) / self.std.repeat(width)
        return rows.unflatten(2, (width, 3)).movedim(-1, 1)
