import pytest

from tests.evaluation.samples import cube, evaluate, predicted, sample, true


def rouge_scores(found, truth, *more_samples):
    result = sample(predicted(list(found.values()), list(found)), truth)
    scores = evaluate([result, *more_samples], "BenchmarkCaptionMetric")
    return [scores[f"ROUGE-L_{measure}_0.50"] for measure in ("precision", "recall", "F1")]


def test_extra_boxes_cost_and_the_threshold_is_inclusive():
    long = " ".join("ab" * 20)  # scores 1 only if references are uncut
    truth = true([cube(0), cube(5), cube(10), cube(15)], [["a"], [long], ["c"], []])
    found = {"a": cube(0), long: cube(5, length=0.5), "c": cube(10.5), "d": cube(15)}
    undescribed = sample(predicted([cube(0)], ["e"]), true([cube(0)]), "other")
    assert rouge_scores(found, truth, undescribed) == pytest.approx([2 / 4, 2 / 3, 4 / 7])


def test_an_object_left_over_gets_the_first_prediction():
    truth = true([cube(0), cube(0.1)], [["a"], ["a"]])
    assert rouge_scores({"a": cube(0)}, truth) == pytest.approx([2, 1, 4 / 3])


def test_assignment_goes_by_volumes_and_hull_alone():
    # The skewed box has the better IoU, 0.57 to 0.55, but the worse closeness, 1.51 to 1.55.
    truth = true([cube(0)], [["a"]])
    found = {"skewed": [0.15, 0.15, 0, 1, 1, 1], "a": cube(0, length=0.55)}
    assert rouge_scores(found, truth) == pytest.approx([1 / 2, 1, 2 / 3])


def test_its_map_knows_only_described_objects_and_counts_every_class():
    truth = true([cube(0), cube(5)], [[], ["a"]])
    result = sample(predicted([cube(0), cube(5)], scores=[0.9, 0.8]), truth)
    assert evaluate([result], "BenchmarkCaptionMetric") == pytest.approx(
        {"benchmark_mAP_0.25": 0.5 / 3, "benchmark_mAP_0.50": 0.5 / 3}
    )
