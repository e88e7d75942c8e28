"""A model's parameters, and the arithmetic of its plain form."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from mmdet3d.registry import MODELS
from mmengine.config import Config
from mmengine.registry import DefaultScope
from terminaltables import AsciiTable
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from ..errors import InputError
from ..io.configs import config_errors
from ..models import CaptioningDetector, Clues, DCCHead
from ..models.decoding import Continuation
from ..ops.plain import plain_forms
from ..text.vocabulary import SPECIAL_WORDS, Vocabulary

SCANREFER_WORDS = 3433
_MAX_WORDS = 1_000_000
_ROOM = (5.0, 4.0, 2.5)  # metres


class Cost(NamedTuple):
    parameters: int
    flops: int  # of matrix products, with a multiplication and an addition as two


def count_costs(config: Config, words: int = SCANREFER_WORDS) -> dict[str, Cost]:
    """Of each part for one scan, and of the caption search for one object.

    The search runs all its beams to the longest caption, over a vocabulary of so many `words`.
    """
    with DefaultScope.overwrite_default_scope("mmdet3d"), config_errors(config):
        model: CaptioningDetector = MODELS.build({**config.model, "train_cfg": None}).eval()
    shape = model.data_preprocessor.num_points, 3 + model.data_preprocessor.num_features
    points = torch.rand(1, *shape)
    points[..., :3] *= torch.tensor(_ROOM)

    cloud = model.encoder.sample_and_group(points)
    _, encoder = _count(model.extract_feat, {"points": points, "cloud": cloud})
    (_, clues), detector = _count(model.detect, cloud, None, False)
    own = _parameters(model) - _parameters(model.bbox_head) - _parameters(model.caption_head)
    costs = {
        "encoder": Cost(own, encoder),
        "box head": Cost(_parameters(model.bbox_head), detector - encoder),
    }
    if head := model.caption_head:
        if not (fewest := max(head.beam_width, len(SPECIAL_WORDS))) <= words <= _MAX_WORDS:
            raise InputError(f"--words must lie in {fewest}..{_MAX_WORDS:,}, not {words}.")
        head.set_vocabulary(Vocabulary().extended(map(str, range(len(SPECIAL_WORDS), words))))
        one, two = (_count(_search, head, clues, objects)[1] for objects in (1, 2))
        costs["captioner"] = Cost(_parameters(head), 2 * one - two)
        costs["each caption"] = Cost(0, two - one)
    return costs


def cost_table(costs: dict[str, Cost]) -> str:
    parts = dict(costs)
    caption = parts.pop("each caption", None)
    parts["one scan"] = Cost(*map(sum, zip(*parts.values(), strict=True)))
    rows = [[name, f"{x.parameters:,}", f"{x.flops / 1e9:.3f}"] for name, x in parts.items()]
    if caption:
        rows.append(["and each caption", "", f"{caption.flops / 1e9:.3f}"])
    table = AsciiTable([["", "Parameters", "GFLOP"], *rows])
    table.justify_columns = {1: "right", 2: "right"}
    return table.table


def _count(function: Callable[..., Any], *args: Any) -> tuple[Any, int]:
    counter = FlopCounterMode(display=False)
    # torch does not count its fused attention for the CPU.
    with torch.no_grad(), plain_forms(), sdpa_kernel(SDPBackend.MATH), counter:
        result = function(*args)
    return result, counter.get_total_flops()


def _search(head: DCCHead, clues: Clues, objects: int) -> None:
    """The network's share of a search that never ends early."""
    first = torch.zeros(objects, dtype=torch.long)
    prefix, context = head(clues, first, first)
    state = Continuation(head.language_model, prefix, context, head.beam_width, head.max_steps)
    for _ in range(1, head.max_steps):
        state.extend(first[:, None].expand(-1, head.beam_width))


def _parameters(module: nn.Module | None) -> int:
    return sum(weight.numel() for weight in module.parameters()) if module else 0
