"""What each training stage minimises.

A step has three phases, so that a training loop can overlap and capture them. `prepare` needs no
weights, and can run a step ahead. `explore` may wait for the GPU, but records no gradients.
`losses` is differentiable, has padded shapes, and never waits.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from mmdet.utils import reduce_mean
from mmdet3d.registry import TASK_UTILS
from pydantic import PositiveInt
from torch import Tensor, nn

from ..acceleration.graphs import padded_size
from ..datasets.batch import Annotations, DescribedObject
from ..errors import InputError
from ..parts import checked
from ..text.cider import CiderD
from ..text.vocabulary import EOS, PAD, SPECIAL_WORDS, Sentence
from .caption_targets import Subjects, draw_descriptions, send
from .dcc_head import DCCHead
from .decoding import Beams
from .set_loss import SetTargets
from .structures import Cloud, Clues

if TYPE_CHECKING:
    from .detector import Vote2CapDETR

_MLE_OBJECT_STEP = 96
_END = SPECIAL_WORDS[EOS]


class Step(NamedTuple):
    cloud: Cloud
    targets: SetTargets
    subjects: Subjects | None = None
    words: Tensor | None = None  # [M, S], for MLE
    references: Sequence[Sequence[Sentence]] = ()  # of each real subject, for SCST


@TASK_UTILS.register_module()
class DetectionObjective:
    """The set loss alone."""

    starts_from_detector = True  # whether a checkpoint without a captioner will do

    def __init__(self, model: "Vote2CapDETR") -> None:
        self.model = model

    def frozen_parts(self) -> list[nn.Module]:
        return [self.model.caption_head] if self.model.caption_head else []

    def study(self, dataset: Any) -> None:
        """Take from the training data what the stage needs before its first step."""

    def prepare(self, points: Tensor, annotations: Annotations) -> Step:
        targets = annotations.to(points.device).targets
        # First, or every later exchange between the ranks would queue behind the sampling.
        mean_total = reduce_mean(targets.counts.sum().float())
        cloud = self.model.encoder.survey(points)
        token_points = cloud.samples[:, : self.model.encoder.num_tokens]
        return Step(cloud, SetTargets.build(targets, token_points, mean_total))

    def explore(self, step: Step) -> Any:
        return step

    def losses(self, step: Any) -> dict[str, Tensor]:
        return self._detect(step)[0]

    def _detect(self, step: Step) -> tuple[dict[str, Tensor], Tensor, Clues]:
        """The detection losses, the last layer's matches and the captioner's clues."""
        detections, clues = self.model.detect(step.cloud)
        set_loss = self.model.bbox_head.loss
        matches = set_loss.match(detections, step.targets)
        return set_loss(detections, matches, step.targets, clues.bounds), matches[-1], clues


@TASK_UTILS.register_module()
class MLEObjective(DetectionObjective):
    """The set loss, and the likelihood of one description of each matched object."""

    def __init__(self, model: "Vote2CapDETR") -> None:
        super().__init__(model)
        if model.caption_head is None:
            raise InputError(f"{type(self).__name__} needs a model with a caption_head.")
        self.head: DCCHead = model.caption_head

    def frozen_parts(self) -> list[nn.Module]:
        return []

    def study(self, dataset: Any) -> None:
        if not dataset.descriptions():
            raise InputError(f"{dataset.ann_file}: no object has a description to learn from.")
        self.head.set_vocabulary(dataset.vocabulary())  # until a checkpoint brings its own

    def prepare(self, points: Tensor, annotations: Annotations) -> Step:
        step = super().prepare(points, annotations)
        return self._add_subjects(step, annotations.described, points.device)

    def _add_subjects(
        self, step: Step, objects: list[DescribedObject], device: torch.device
    ) -> Step:
        subjects = Subjects.of(objects, _MLE_OBJECT_STEP, device)
        words = draw_descriptions(objects, subjects, self.head.vocabulary, self.head.max_steps)
        return step._replace(subjects=subjects, words=words)

    def losses(self, step: Any) -> dict[str, Tensor]:
        losses, matches, clues = self._detect(step)
        queries, matched = step.subjects.queries(matches)
        prompt = self.head(clues, step.subjects.scans, queries)
        words = torch.where(matched[:, None], step.words, PAD)
        return losses | {"loss_caption": self.head.mle_loss(prompt, words)}


class Attempts(NamedTuple):
    """The captions that the model tried."""

    clues: Clues
    scans: Tensor  # [M]
    queries: Tensor  # [M]
    matched: Tensor  # [M]
    greedy: Tensor  # [M, S]
    beams: Beams


@TASK_UTILS.register_module()
class SCSTObjective(MLEObjective):
    """Self-critical training: favour the beams whose CIDEr-D beats the greedy caption's.

    The search runs without dropout or gradients; its beams are then scored again with both.

    Args:
        max_objects: How many of a batch's described objects are captioned, drawn at random.
    """

    starts_from_detector = False

    @checked
    def __init__(self, model: Any, max_objects: PositiveInt = 32) -> None:
        super().__init__(model)
        self.max_objects = max_objects

    def frozen_parts(self) -> list[nn.Module]:
        return [self.model.encoder, self.model.bbox_head, self.head.adapters]

    def study(self, dataset: Any) -> None:
        super().study(dataset)
        self.cider = CiderD([_ended(document) for document in dataset.descriptions()])

    def _add_subjects(
        self, step: Step, objects: list[DescribedObject], device: torch.device
    ) -> Step:
        chosen = [objects[index] for index in torch.randperm(len(objects))[: self.max_objects]]
        return step._replace(
            subjects=Subjects.of(chosen, self.max_objects, device),
            references=[_ended(item.descriptions) for item in chosen],
        )

    @torch.no_grad()
    def explore(self, step: Step) -> tuple[Attempts, Tensor]:
        """The attempts, and their rewards [M, 1 + R], the greedy caption's first."""
        attempts = self.model.graphs.run(self._attempt, step.cloud, step.targets, step.subjects)
        beams, device = attempts.beams, attempts.greedy.device
        tried = torch.cat([attempts.greedy[:, None], beams.words], dim=1).cpu().numpy()
        rewards = np.zeros(tried.shape[:2], np.float32)
        if step.references:
            decode = self.head.vocabulary.decode
            captions = [
                _ended([*map(decode, rows)]) for rows in tried[: len(step.references)].tolist()
            ]
            rewards[: len(captions)] = self.cider.score(captions, step.references)
        length = padded_size(int(beams.lengths.max()), self.head.max_steps, device)
        beams = beams._replace(words=beams.words[..., :length])
        return attempts._replace(beams=beams), send(rewards, device)

    def _attempt(self, cloud: Cloud, targets: SetTargets, subjects: Subjects) -> Attempts:
        detections, clues = self.model.detect(cloud, all_layers=False)
        queries, matched = subjects.queries(self.model.bbox_head.loss.match(detections, targets)[0])
        with _without_dropout(self.head.language_model):
            prompt = self.head(clues, subjects.scans, queries)
            # A search is many tiny products, which bf16 would only slow down with its casts.
            with torch.autocast(queries.device.type, enabled=False):
                greedy = self.head.greedy_search(prompt)
                beams = self.head.beam_search(prompt, keep=self.head.beam_width)
        return Attempts(clues, subjects.scans, queries, matched, greedy, beams)

    def losses(self, step: Any) -> dict[str, Tensor]:
        attempts, rewards = step
        share = attempts.matched / attempts.matched.sum().clamp(min=1)
        advantages = (rewards[:, 1:] - rewards[:, :1]) * share[:, None] / self.head.beam_width
        prompt = self.head(attempts.clues, attempts.scans, attempts.queries)
        return {
            "loss_scst": self.head.scst_loss(prompt, attempts.beams, advantages),
            "reward": (rewards[:, 1:].mean(1) * share).sum(),
            "greedy_reward": (rewards[:, 0] * share).sum(),
        }


def _ended(sentences: Sequence[Sentence]) -> list[Sentence]:
    return [[*tokens, _END] for tokens in sentences]


@contextmanager
def _without_dropout(module: nn.Module) -> Iterator[None]:
    training = module.training
    module.eval()
    try:
        yield
    finally:
        module.train(training)
