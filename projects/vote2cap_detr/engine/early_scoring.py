"""Scoring captions while the model is still writing others."""

from collections.abc import Iterator
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ..datasets.wrappers import descriptions_of
from ..evaluation.metrics import CaptionMetric
from .distributed import bare_model


class EarlyScoringHook(Hook):
    """Tells a test's caption metrics which words they will meet, so that METEOR can start."""

    @master_only
    def before_test_epoch(self, runner: Runner) -> None:
        if captioner := bare_model(runner).caption_head:
            for metric in runner.test_evaluator.metrics:
                if isinstance(metric, CaptionMetric):
                    metric.work_ahead(_words(captioner, runner.test_dataloader.dataset))


def _words(captioner: Any, dataset: Any) -> Iterator[str]:
    yield from captioner.vocabulary.words
    yield from (" ".join(sentence) for each in descriptions_of(dataset) for sentence in each)
