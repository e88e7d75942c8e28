"""Seeds vote, and each cluster of votes proposes a box."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Annotated, Any, NamedTuple

import torch
from mmdet3d.models.dense_heads import BaseConvBboxHead
from mmdet3d.models.layers import VoteModule
from mmdet3d.registry import MODELS
from mmengine.model import BaseModule
from pydantic import Field, PositiveInt
from torch import Tensor

from ...datasets.wrappers import unwrapped
from ...ops.points import take_rows
from ...ops.sampling import farthest_point_sample
from ...parts import Free, PartConfig, build_part, checked
from ..set_abstraction import SetAbstractionConfig
from ..structures import Bounds, Clues, Detections, Tokens
from ..targets import DetectionTargets

_MIN_SIZE = 0.01  # metres


class Proposals(NamedTuple):
    """The head's raw outputs, for its loss."""

    origins: Tensor  # [B, Q, 3]: the vote that each cluster is centred on
    objectness: Tensor  # [B, Q, 2]: logits of "no object" and "object"
    classes: Tensor  # [B, Q, K]
    size_classes: Tensor  # [B, Q, K]
    size_residuals: Tensor  # [B, Q, K, 3]: relative to the mean sizes
    mean_sizes: Tensor  # [K, 3]


@MODELS.register_module()
class VoteNetHead(BaseModule):
    """A size is one class's mean size, scaled. The means come from the training data.

    Args:
        pooling: The `SetAbstraction` over the votes around a proposal.
        widths: The layers between that and the outputs.
    """

    mean_sizes: Tensor

    @checked
    def __init__(
        self,
        width: int,
        num_classes: int,
        num_queries: PositiveInt,
        pooling: SetAbstractionConfig,
        widths: Annotated[Sequence[PositiveInt], Field(min_length=1)],
        loss: Free[PartConfig],
    ) -> None:
        super().__init__()
        self.num_queries = num_queries
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unnecessary conv bias")  # which VoteNet has
            self.voter = VoteModule(width, conv_channels=(width, width))
        self.pooling = build_part(pooling, in_channels=width)
        self.query_width = self.pooling.out_channels
        self.outputs = BaseConvBboxHead(
            self.query_width,
            shared_conv_channels=widths,
            num_cls_out_channels=2 + num_classes,
            num_reg_out_channels=3 + 4 * num_classes,
        )
        self.register_buffer("mean_sizes", torch.ones(num_classes, 3))
        self.loss = build_part(loss, num_classes=num_classes)

    def setup(self, dataset: Any) -> None:
        sizes = defaultdict(list)
        for scans in unwrapped(dataset):
            for index in range(len(scans)):
                for item in scans.get_data_info(index)["objects"]:
                    sizes[item["label"]].append(item["box"][3:])
        for label, found in sizes.items():
            self.mean_sizes[label] = torch.tensor(found).float().mean(0).clamp(min=_MIN_SIZE)

    def class_rows(self, classes: Sequence[str]) -> dict[str, Sequence[Hashable]]:
        """What each row of these weights stands for, so that a warm start can match them."""
        residuals = [(name, axis) for name in classes for axis in "xyz"]
        rows: dict[str, list] = {"cls": [0, 1, *classes], "reg": [0, 1, 2, *classes, *residuals]}
        kinds = ("weight", "bias")
        layers = {f"outputs.conv_{name}.{kind}": rows[name] for name in rows for kind in kinds}
        return {"mean_sizes": classes, **layers}

    def forward(
        self,
        tokens: Tokens,
        bounds: Bounds,
        targets: DetectionTargets | None = None,
        all_layers: bool = True,
    ) -> tuple[Detections, Clues]:
        votes, features, _ = self.voter(tokens.xyz, tokens.features.mT)
        origins = take_rows(votes, farthest_point_sample(votes, self.num_queries))
        pooled = self.pooling(votes, features.mT, origins, self.pooling.find_balls(votes, origins))

        scores, geometry = (each.mT.float() for each in self.outputs(pooled.mT))
        count = len(self.mean_sizes)
        objectness, classes = scores.split([2, count], dim=-1)
        offsets, size_classes, residuals = geometry.split([3, count, 3 * count], dim=-1)
        residuals = residuals.unflatten(-1, (count, 3))
        best = size_classes.argmax(-1)[..., None, None].expand(-1, -1, 1, 3)
        sizes = (self.mean_sizes * (1 + residuals)).gather(2, best)[:, :, 0].abs()
        boxes = torch.cat([origins + offsets, sizes], dim=-1)

        absent, present = objectness.log_softmax(-1).split(1, dim=-1)
        logits = torch.cat([present + classes.log_softmax(-1), absent], dim=-1)
        raw = Proposals(origins, objectness, classes, size_classes, residuals, self.mean_sizes)
        return (
            Detections(logits[None], boxes[None], (votes,), raw),
            Clues(pooled, boxes[..., :3], tokens, bounds),
        )
