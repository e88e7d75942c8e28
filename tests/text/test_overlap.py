import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge

from vote2cap_detr.text.scorers import CaptionScorer

sentences = st.lists(st.sampled_from(["a", "b", "c", ".", " "]), max_size=14).map(" ".join)
objects = st.lists(st.tuples(sentences, st.lists(sentences, min_size=1, max_size=4)), min_size=1)


@given(objects)
def test_bleu_and_rouge_equal_pycocoevalcaps(objects):
    candidates, references = zip(*objects, strict=True)
    found = CaptionScorer(["BLEU-4", "ROUGE-L"]).score([candidates], references, pytest.fail)
    sides = dict(enumerate(references)), {i: [own] for i, own in enumerate(candidates)}
    bleu = [by_order[-1] for by_order in Bleu(4).compute_score(*sides, verbose=0)]
    for name, expected in {"BLEU-4": bleu, "ROUGE-L": Rouge().compute_score(*sides)}.items():
        [score] = found[name]
        np.testing.assert_allclose(
            [score.corpus, *score.sentences], np.hstack(expected), rtol=1e-12
        )
