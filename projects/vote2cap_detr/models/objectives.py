"""What each training stage minimises.

A step has three phases, so that a training loop can overlap and capture them. `prepare` needs no
weights, and can run a step ahead. `rollout` may wait for the GPU, but records no gradients.
`losses` is differentiable, has padded shapes, and never waits.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmdet.utils import reduce_mean
from mmdet3d.registry import TASK_UTILS
from torch import Tensor, nn

from ..datasets.batch import Annotations, DescribedObject
from ..datasets.wrappers import descriptions_of, unwrapped, vocabulary_of
from ..errors import InputError, SettingError
from ..parts import checked
from ..text.vocabulary import PAD, Sentence
from .dcc_head import DCCHead
from .detector import CaptioningDetector
from .structures import Cloud, Clues
from .targets import CaptionTargets, DetectionTargets, draw_descriptions

_MLE_OBJECT_STEP = 96


class Step(NamedTuple):
    cloud: Cloud
    targets: DetectionTargets
    objects: CaptionTargets | None = None
    words: Tensor | None = None  # [M, S], for MLE
    references: Sequence[Sequence[Sentence]] = ()  # of each real object, for SCST


@TASK_UTILS.register_module()
class DetectionObjective:
    """The detection loss alone.

    Args:
        frozen: Dotted names of modules that stay as they are, and in eval mode. What the
            objective gives no gradient is always frozen.
    """

    starts_from_detector = True  # whether a checkpoint without a captioner will do

    @checked
    def __init__(self, model: Any, frozen: Sequence[str] = ()) -> None:
        self.model: CaptioningDetector = model
        self.frozen = tuple(frozen)
        self.is_set_up = False

    def frozen_parts(self) -> list[nn.Module]:
        modules = dict(self.model.named_modules())
        if unknown := [name for name in self.frozen if name not in modules]:
            parts = ", ".join(name for name, _ in self.model.named_children())
            raise SettingError(f"cannot freeze {unknown[0]}: the model has only {parts}.")
        return [*self._unreached_parts(), *(modules[name] for name in self.frozen)]

    def _unreached_parts(self) -> list[nn.Module]:
        return [self.model.caption_head] if self.model.caption_head else []

    def setup(self, dataset: Any) -> None:
        """Before the first step: freeze, and take from the training data what the stage needs."""
        self.is_set_up = True
        self.model.freeze(each for part in self.frozen_parts() for each in part.parameters())
        if hasattr(self.model.bbox_head, "setup"):
            self.model.bbox_head.setup(dataset)

    def prepare(self, points: Tensor, annotations: Annotations) -> Step:
        targets = annotations.to(points.device).targets
        # First, or every later exchange between the ranks would queue behind the sampling.
        mean_total = reduce_mean(targets.counts.sum().float())
        cloud = self.model.encoder.sample_and_group(points)
        token_points = cloud.samples[:, : self.model.encoder.num_tokens]
        return Step(cloud, DetectionTargets.build(targets, token_points, mean_total))

    def rollout(self, step: Step) -> Any:
        return step

    def losses(self, step: Any) -> dict[str, Tensor]:
        return self._detect(step)[0]

    def _detect(self, step: Step) -> tuple[dict[str, Tensor], Tensor, Clues]:
        """The detection losses, the last layer's matches and the captioner's clues."""
        detections, clues = self.model.detect(step.cloud, step.targets)
        loss = self.model.bbox_head.loss
        matches = loss.match(detections, step.targets)
        return loss(detections, matches, step.targets, clues.bounds), matches[-1], clues


@TASK_UTILS.register_module()
class MLEObjective(DetectionObjective):
    """The detection loss, and the likelihood of one description of each matched object."""

    @checked
    def __init__(self, model: Any, frozen: Sequence[str] = ()) -> None:
        super().__init__(model, frozen)
        if model.caption_head is None:
            raise SettingError(f"{type(self).__name__} needs a model with a caption_head.")
        self.head: DCCHead = model.caption_head

    def _unreached_parts(self) -> list[nn.Module]:
        return []

    def setup(self, dataset: Any) -> None:
        super().setup(dataset)
        if not descriptions_of(dataset):
            indexes = ", ".join(each.ann_file for each in unwrapped(dataset))
            raise InputError(f"{indexes}: no object has a description to learn from.")
        self.head.set_vocabulary(self.head.vocabulary.extended(vocabulary_of(dataset).words))

    def prepare(self, points: Tensor, annotations: Annotations) -> Step:
        step = super().prepare(points, annotations)
        return self._add_objects(step, annotations.described, points.device)

    def _add_objects(
        self, step: Step, objects: list[DescribedObject], device: torch.device
    ) -> Step:
        targets = CaptionTargets.build(objects, _MLE_OBJECT_STEP, device)
        words = draw_descriptions(objects, targets, self.head.vocabulary, self.head.max_steps)
        return step._replace(objects=targets, words=words)

    def losses(self, step: Any) -> dict[str, Tensor]:
        losses, matches, clues = self._detect(step)
        queries, matched = step.objects.queries(matches)
        prompt = self.head(clues, step.objects.scans, queries)
        words = torch.where(matched[:, None], step.words, PAD)
        return losses | {"loss_caption": self.head.mle_loss(prompt, words)}
