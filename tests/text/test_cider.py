import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.cider.cider_scorer import CiderScorer, cook_refs, cook_test

from vote2cap_detr.text.cider import CiderD

KNOWN = ["a", "b", "ab", "chair", ".", "é", "", "  ", "a b", "a\N{IDEOGRAPHIC SPACE}b\n"]


def documents(words, size=None):
    sentences = st.lists(st.sampled_from(words), max_size=14).map(lambda words: [*words, "eos"])
    return st.lists(sentences, min_size=size or 1, max_size=size or 4)


def reference_scores(corpus, candidates, references):
    """pycocoevalcap's, with the document frequencies of `corpus`."""
    scorer = CiderScorer()
    scorer.crefs = [cook_refs(map(" ".join, document)) for document in corpus]
    scorer.compute_doc_freq()
    scorer.crefs[0] = cook_refs(map(" ".join, references))
    scores = []
    for candidate in candidates:
        scorer.ctest = [cook_test(" ".join(candidate))]
        scores += scorer.compute_cider()
    return scores


@settings(max_examples=100)
@given(
    corpus=st.lists(documents(KNOWN), min_size=1, max_size=6),
    outsider=documents([*KNOWN, "unseen"]),
    drawn=st.lists(documents([*KNOWN, "unseen", "🪑"], size=3), min_size=2, max_size=2),
)
def test_equals_pycocoevalcap(corpus, outsider, drawn):
    references = [corpus[0], outsider]
    candidates = [[*own, theirs[0], []] for own, theirs in zip(drawn, references, strict=True)]
    expected = [
        reference_scores(corpus, *pair) for pair in zip(candidates, references, strict=True)
    ]
    np.testing.assert_allclose(CiderD(corpus).score(candidates, references), expected, atol=1e-9)


def test_a_copy_of_the_only_reference_scores_ten():
    corpus = [[["a", "red", "chair", "here"]], [["the", "blue", "sofa", "there"]]]
    assert CiderD(corpus).score([[corpus[0][0], corpus[1][0]]], corpus[:1]).tolist() == [
        [pytest.approx(10), 0]
    ]


def test_no_objects_give_no_scores():
    assert CiderD([[["a"]]]).score([], []).size == 0


@pytest.mark.parametrize(
    ("candidates", "references", "cause"),
    [
        ([[["a"]], []], [[["a"]], [["a"]]], "same number"),
        ([[["a"]]], [[]], "needs a reference"),
        ([[["a"]]], [[["a"]], [["a"]]], "longer"),
    ],
)
def test_ragged_input_is_refused(candidates, references, cause):
    with pytest.raises(ValueError, match=cause):
        CiderD([[["a"]]]).score(candidates, references)
