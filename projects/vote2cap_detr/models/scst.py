"""The objective of the third stage."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from mmdet3d.registry import TASK_UTILS
from pydantic import PositiveInt
from torch import Tensor, nn

from ..acceleration.graphs import padded_size
from ..datasets.batch import DescribedObject
from ..datasets.wrappers import descriptions_of
from ..parts import DEFAULTS, PartConfig, build_part, checked, of_type
from .decoding import Beams
from .objectives import MLEObjective, Step
from .structures import Cloud, Clues
from .targets import CaptionTargets, DetectionTargets, send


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
