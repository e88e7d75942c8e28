"""The detection loss: a matcher, and terms over what it matched."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from mmdet3d.registry import MODELS
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from ..acceleration.fusion import fusable
from ..errors import SettingError
from ..parts import DEFAULTS, PartConfig, build_part, checked, of_type
from .loss_terms import Matched
from .structures import Bounds, Detections
from .targets import DetectionTargets

MatcherConfig = Annotated[PartConfig, of_type("HungarianMatcher")]


@MODELS.register_module()
class MatchedLoss(nn.Module):
    """Gives `loss_<name>` for each of its `terms`: configs by name, of which None adds nothing."""

    @checked
    def __init__(
        self, terms: Mapping[str, PartConfig | None], matcher: MatcherConfig = DEFAULTS
    ) -> None:
        super().__init__()
        self.match = build_part(matcher)
        self.terms = nn.ModuleDict({name: build_part(term) for name, term in terms.items() if term})

    @fusable
    def forward(
        self, detections: Detections, matches: Tensor, targets: DetectionTargets, bounds: Bounds
    ) -> dict[str, Tensor]:
        boxes = detections.boxes.gather(2, matches.clamp(min=0)[..., None].expand(-1, -1, -1, 6))
        shares = (matches >= 0) / targets.mean_total
        matched = Matched(detections, targets, bounds, matches, boxes, shares)
        return {f"loss_{name}": term(matched) for name, term in self.terms.items()}


@MODELS.register_module()
class SetLoss(MatchedLoss):
    """The paper's terms. The numbers go to the parts that take them.

    Args:
        terms: Configs by name. One changes or replaces the paper's term of its name (giou,
            centre, size, class or vote), or adds a term. None removes one.
    """

    @checked
    def __init__(
        self,
        giou_weight: NonNegativeFloat,
        centre_weight: NonNegativeFloat,
        size_weight: NonNegativeFloat,
        class_weight: NonNegativeFloat,
        vote_weights: Sequence[NonNegativeFloat],
        no_object_weight: NonNegativeFloat,
        giou_cost: NonNegativeFloat,
        matcher: MatcherConfig = DEFAULTS,
        terms: Mapping[str, PartConfig | None] = DEFAULTS,
    ) -> None:
        super().__init__(terms={})
        self.match = build_part(matcher, giou_cost=giou_cost)
        papers: dict[str, tuple[str, dict[str, Any]]] = {
            "giou": ("GIoUTerm", dict(loss_weight=giou_weight)),
            "centre": ("CentreTerm", dict(loss_weight=centre_weight)),
            "size": ("SizeTerm", dict(loss_weight=size_weight)),
            "class": (
                "ClassTerm",
                dict(loss_weight=class_weight, no_object_weight=no_object_weight),
            ),
            "vote": ("VoteTerm", dict(vote_weights=vote_weights)),
        }
        for name, config in {**dict.fromkeys(papers, DEFAULTS), **terms}.items():
            if config is None:
                continue
            if name not in papers and "type" not in config:
                raise SettingError(f"the term {name!r} is none of {list(papers)}: give its type.")
            kind, numbers = papers.get(name, (None, {}))
            self.terms[name] = build_part({"type": kind, **config}, **numbers)
