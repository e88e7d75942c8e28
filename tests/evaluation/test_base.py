import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine.evaluator import metric

from tests.evaluation.samples import cube, evaluate, predicted, random_samples, sample, true
from vote2cap_detr.errors import InputError

pytestmark = pytest.mark.parametrize(
    "name", ["AxisAlignedDetectionMetric", "DenseCaptionMetric", "BenchmarkCaptionMetric"]
)


@settings(max_examples=5)
@given(seed=st.integers(0, 99), order=st.permutations(range(4)))
def test_scan_order_changes_nothing(name, seed, order):
    samples = random_samples(seed)
    assert evaluate([samples[index] for index in order], name) == evaluate(samples, name)


def test_unlabelled_scans_are_never_scored(name):
    samples = random_samples(0)
    unlabelled = sample(predicted([cube(0)], ["a"]), true([cube(0)], [["a"]]), labelled=False)
    assert evaluate([unlabelled], name) == {}
    assert evaluate([unlabelled, *samples], name) == evaluate(samples, name)


def test_no_true_object_gives_no_score(name):
    assert evaluate([sample(predicted([cube(0)], ["a"]), true([]))], name) == {}


def test_no_prediction_scores_zero(name):
    truth = true([cube(0), cube(5)], [["a chair"], ["a sofa"]])
    scores = evaluate([sample(predicted([], []), truth)], name)
    assert {value for key, value in scores.items() if key.startswith(("m", "CIDEr"))} == {0}


def test_crowded_and_empty_scans_give_plain_numbers_quietly(name, monkeypatch):
    monkeypatch.setattr(metric, "print_log", lambda message, **_: pytest.fail(message))
    samples = [*random_samples(0, scans=1, objects=300), sample(predicted([], []), true([]))]
    scores = evaluate(samples, name)
    assert {type(value) for value in scores.values()} == {float}
    assert min(scores.values()) > 0


def test_non_finite_predictions_are_refused(name):
    with pytest.raises(InputError, match=r"scan: .* not finite"):
        evaluate([sample(predicted([cube(float("nan"))], ["a"]), true([cube(0)]))], name)
