"""From a loaded batch to the network's input."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseDataPreprocessor
from pydantic import AfterValidator, PositiveFloat, PositiveInt
from torch import Tensor

from ..errors import InputError
from ..parts import Defines, checked

Feature = Literal["color", "normal", "multiview", "height"]

# Where each feature lies in a loaded point, in the order in which the network takes them.
_COLUMNS = {"color": (4, 7), "normal": (7, 10), "multiview": (10, 138), "height": (3, 4)}
_MEAN_COLOR = (109.8, 97.2, 83.8)


@MODELS.register_module()
class ScanPreprocessor(BaseDataPreprocessor):
    """Stacks the scans on the model's device as [B, N, 3 + features], xyz first.

    Args:
        num_points: How many points of a scan the model is trained to see.
        color_unit: The difference in 0..255 colour that reaches the network as 1.
    """

    mean_color: Tensor

    @checked
    def __init__(
        self,
        features: Annotated[
            Sequence[Feature],
            AfterValidator(lambda names: sorted(names)),
            Defines("input features"),
        ],
        num_points: PositiveInt,
        color_unit: Annotated[PositiveFloat, Defines("units of colour (color_unit)")] = 256,
    ) -> None:
        super().__init__(non_blocking=True)
        self.features = tuple(name for name in _COLUMNS if name in features)
        self.num_points = num_points
        self.color_unit = color_unit
        self.register_buffer("mean_color", torch.tensor(_MEAN_COLOR), persistent=False)

    @property
    def num_features(self) -> int:
        return sum(stop - start for start, stop in map(_COLUMNS.__getitem__, self.features))

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        points = self.cast_data(data["inputs"]["points"])
        points = points if isinstance(points, Tensor) else torch.stack(points)
        columns = [points[..., :3]]
        for name in self.features:
            start, stop = _COLUMNS[name]
            if points.shape[-1] < stop:
                raise InputError(f"the model needs {name} features, which these points lack.")
            feature = points[..., start:stop]
            if name == "color":
                feature = (feature - self.mean_color) / self.color_unit
            columns.append(feature)
        return {"inputs": {"points": torch.cat(columns, -1)}, "data_samples": data["data_samples"]}
