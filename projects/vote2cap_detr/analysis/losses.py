"""What stands between a run's CIDEr at IoU 0.5 and the best that the references allow."""

from typing import NamedTuple

import numpy as np

from ..scoring.scoresheet import metric_key
from ..text.cider import CiderD
from ..text.scorers import References, corpus_documents
from .assessment import LOOSE, TIGHT, Assessment

CIDER = metric_key("CIDEr", TIGHT)


class Losses(NamedTuple):
    """For each true object, or NaN if it is undescribed. The four add up to its best score."""

    scored: np.ndarray
    loose: np.ndarray  # what its caption would add, were its box tight
    missed: np.ndarray  # what it would add, were it found and described as well as those that are
    wording: np.ndarray


def find_losses(assessed: Assessment) -> Losses:
    scored, lenient = assessed.values(CIDER), assessed.values(metric_key("CIDEr", LOOSE))
    best = np.full_like(scored, np.nan)
    best[assessed.described] = _best_references(assessed.references)
    best = np.maximum(best, lenient)
    captioned = assessed.described & (assessed.ious > LOOSE)
    skill = lenient[captioned].sum() / best[captioned].sum() if best[captioned].any() else 1
    reachable = np.where(captioned, lenient, np.maximum(skill * best, lenient))
    return Losses(scored, lenient - scored, reachable - lenient, best - reachable)


def _best_references(references: References) -> np.ndarray:
    """The highest score that one of an object's own references would get as its caption."""
    documents = corpus_documents(references)
    cider = CiderD(documents)
    return np.array([cider.score([own], [own]).max() for own in documents])
