"""What each training stage minimises.

A step has three phases, so that a training loop can overlap and capture them. `prepare` needs no
weights, and can run a step ahead. `rollout` may wait for the GPU, but records no gradients.
`losses` is differentiable, has padded shapes, and never waits.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from mmdet.utils import reduce_mean
from mmdet3d.registry import TASK_UTILS
from pydantic import PositiveInt
from torch import Tensor, nn

from ..acceleration.graphs import padded_size
from ..datasets.batch import Annotations, DescribedObject
from ..datasets.wrappers import descriptions_of, unwrapped, vocabulary_of
from ..errors import InputError, SettingError
from ..parts import DEFAULTS, PartConfig, build_part, checked, of_type
from ..text.vocabulary import PAD, Sentence
from .dcc_head import DCCHead
from .decoding import Beams
from .detector import CaptioningDetector
from .structures import Cloud, Clues
from .targets import CaptionTargets, DetectionTargets, draw_descriptions, send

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

    def frozen_parts(self) -> list[nn.Module]:
        modules = dict(self.model.named_modules())
        if unknown := [name for name in self.frozen if name not in modules]:
            parts = ", ".join(name for name, _ in self.model.named_children())
            raise SettingError(f"cannot freeze {unknown[0]}: the model has only {parts}.")
        return [*self._unreached_parts(), *(modules[name] for name in self.frozen)]

    def _unreached_parts(self) -> list[nn.Module]:
        return [self.model.caption_head] if self.model.caption_head else []

    def setup(self, dataset: Any) -> None:
        """Take from the training data what the stage needs before its first step."""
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


class Rollouts(NamedTuple):
    """The captions that the model tried."""

    clues: Clues
    scans: Tensor  # [M]
    queries: Tensor  # [M]
    matched: Tensor  # [M]
    greedy: Tensor  # [M, S]
    beams: Beams


@TASK_UTILS.register_module()
class SCSTObjective(MLEObjective):
    """Self-critical training: favour the beams whose reward beats the greedy caption's.

    The search runs without dropout or gradients; its beams are then scored again with both.

    Args:
        max_objects: How many of a batch's described objects are captioned, drawn at random.
    """

    starts_from_detector = False

    @checked
    def __init__(
        self,
        model: Any,
        max_objects: PositiveInt = 32,
        reward: Annotated[PartConfig, of_type("CaptionReward")] = DEFAULTS,
        frozen: Sequence[str] = (),
    ) -> None:
        super().__init__(model, frozen)
        self.max_objects = max_objects
        self.reward = build_part(reward, TASK_UTILS)

    def _unreached_parts(self) -> list[nn.Module]:
        detector = [part for part in self.model.children() if part is not self.head]
        return [*detector, self.head.adapters]

    def setup(self, dataset: Any) -> None:
        super().setup(dataset)
        if hasattr(self.reward, "setup"):
            self.reward.setup(descriptions_of(dataset))

    def _add_objects(
        self, step: Step, objects: list[DescribedObject], device: torch.device
    ) -> Step:
        chosen = [objects[index] for index in torch.randperm(len(objects))[: self.max_objects]]
        return step._replace(
            objects=CaptionTargets.build(chosen, self.max_objects, device),
            references=[item.descriptions for item in chosen],
        )

    @torch.no_grad()
    def rollout(self, step: Step) -> tuple[Rollouts, Tensor]:
        """The rollouts, and their rewards [M, 1 + R], the greedy caption's first."""
        rollouts = self.model.graphs.run(
            self._search, step.cloud, step.targets, step.objects, reads=self.model
        )
        beams, device = rollouts.beams, rollouts.greedy.device
        tried = torch.cat([rollouts.greedy[:, None], beams.words], dim=1).cpu().numpy()
        rewards = np.zeros(tried.shape[:2], np.float32)
        if step.references:
            decode = self.head.vocabulary.decode
            captions = [[*map(decode, rows)] for rows in tried[: len(step.references)].tolist()]
            rewards[: len(captions)] = self.reward(captions, step.references)
        length = padded_size(int(beams.lengths.max()), self.head.max_steps, device)
        beams = beams._replace(words=beams.words[..., :length])
        return rollouts._replace(beams=beams), send(rewards, device)

    def _search(self, cloud: Cloud, targets: DetectionTargets, objects: CaptionTargets) -> Rollouts:
        detections, clues = self.model.detect(cloud, all_layers=False)
        queries, matched = objects.queries(self.model.bbox_head.loss.match(detections, targets)[0])
        with _without_dropout(self.head.language_model):
            prompt = self.head(clues, objects.scans, queries)
            # A search is many tiny products, which bf16 would only slow down with its casts.
            with torch.autocast(queries.device.type, enabled=False):
                greedy = self.head.greedy_search(prompt)
                beams = self.head.beam_search(prompt, keep=self.head.beam_width)
        return Rollouts(clues, objects.scans, queries, matched, greedy, beams)

    def losses(self, step: Any) -> dict[str, Tensor]:
        rollouts, rewards = step
        share = rollouts.matched / rollouts.matched.sum().clamp(min=1)
        advantages = (rewards[:, 1:] - rewards[:, :1]) * share[:, None] / self.head.beam_width
        prompt = self.head(rollouts.clues, rollouts.scans, rollouts.queries)
        return {
            "loss_scst": self.head.scst_loss(prompt, rollouts.beams, advantages),
            "reward": (rewards[:, 1:].mean(1) * share).sum(),
            "greedy_reward": (rewards[:, 0] * share).sum(),
        }


@contextmanager
def _without_dropout(module: nn.Module) -> Iterator[None]:
    training = module.training
    module.eval()
    try:
        yield
    finally:
        module.train(training)
