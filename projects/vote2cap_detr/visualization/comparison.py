"""Predictions against the truth, object by object, by the rules of the paper's caption metric."""

from collections.abc import Sequence

from ..scoring.boxes import pairwise_iou
from ..scoring.captioning import MAX_REFERENCE_TOKENS, as_references, as_sentence
from ..scoring.scoresheet import IOU_THRESHOLDS
from ..text.cider import CiderD
from ..text.vocabulary import Sentence
from .scene import Item, boxes_of


def corpus_cider(descriptions: Sequence[Sequence[Sentence]]) -> CiderD | None:
    """A scorer that weighs words as the metric does on objects with these descriptions."""
    corpus = [_references(document) for document in descriptions if document]
    return cider if corpus and (cider := CiderD(corpus)).has_weights else None


def compare(predictions: Sequence[Item], truths: Sequence[Item], cider: CiderD | None) -> None:
    """Fill in each prediction's `iou`, `match` and `cider`."""
    if not truths:
        return
    overlaps = pairwise_iou(boxes_of(predictions), boxes_of(truths))
    for item, row in zip(predictions, overlaps, strict=True):
        item.iou = float(row.max())
        if item.iou <= min(IOU_THRESHOLDS):
            continue
        item.match = int(row.argmax())
        references = _references(truths[item.match].references)
        if cider is not None and references and item.caption is not None:
            item.cider = cider.score([[as_sentence(item.caption).split()]], [references]).item()


def _references(descriptions: Sequence[Sentence]) -> list[list[str]]:
    return [sentence.split() for sentence in as_references(descriptions, MAX_REFERENCE_TOKENS)]
