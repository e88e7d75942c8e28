"""From a loaded batch to the network's input."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import torch
from mmdet3d.registry import MODELS
from mmengine.model import BaseDataPreprocessor
from pydantic import AfterValidator, PositiveFloat, PositiveInt
from torch import Tensor

from ..errors import InputError
from ..multiview import ImageNetwork
from ..parts import DEFAULTS, Defines, PartConfig, build_part, checked, of_type

Feature = Literal["color", "normal", "multiview", "height"]

_MEAN_COLOR = (109.8, 97.2, 83.8)


@MODELS.register_module()
class ScanPreprocessor(BaseDataPreprocessor):
    """Stacks the scans on the model's device as [B, N, 3 + features], xyz first.

    Args:
        num_points: How many points of a scan the model is trained to see.
        color_unit: The difference in 0..255 colour that reaches the network as 1.
        image_network: What gives the multi-view features, and so their width. By default `ENet`.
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
        image_network: Annotated[PartConfig, of_type("ENet")] = DEFAULTS,
    ) -> None:
        super().__init__(non_blocking=True)
        self.image_network: ImageNetwork | None = None
        if "multiview" in features:
            self.image_network = build_part(image_network)
        width = self.image_network.width if self.image_network else 0
        # Where each feature lies in a loaded point, in the order in which the network takes them.
        columns = dict(color=(4, 7), normal=(7, 10), multiview=(10, 10 + width), height=(3, 4))
        self._columns = {name: span for name, span in columns.items() if name in features}
        self.features = tuple(self._columns)
        self.num_points = num_points
        self.color_unit = color_unit
        self.register_buffer("mean_color", torch.tensor(_MEAN_COLOR), persistent=False)

    @property
    def num_features(self) -> int:
        return sum(stop - start for start, stop in self._columns.values())

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        points = self.cast_data(data["inputs"]["points"])
        points = points if isinstance(points, Tensor) else torch.stack(points)
        columns = [points[..., :3]]
        for name, (start, stop) in self._columns.items():
            if points.shape[-1] < stop:
                raise InputError(f"the model needs {name} features, which these points lack.")
            feature = points[..., start:stop]
            if name == "color":
                feature = (feature - self.mean_color) / self.color_unit
            columns.append(feature)
        return {"inputs": {"points": torch.cat(columns, -1)}, "data_samples": data["data_samples"]}
