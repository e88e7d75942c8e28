import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from tests.evaluation.samples import cube, evaluate, predicted, sample, true
from vote2cap_detr.errors import InputError
from vote2cap_detr.evaluation.base import ScanMetric

METRIC = "DenseCaptionMetric"
LONG = " ".join(f"w{index}" for index in range(200))


def test_each_described_object_takes_its_best_prediction():
    truth = true(
        [cube(0), cube(5), cube(10), cube(10.2), cube(15), cube(20)],
        [["a red chair", "the   chair"], ["a blue sofa"], ["a lamp"], [], [LONG], ["a bin"]],
    )
    found = {
        "a worse box": cube(0.2),
        "a red chair": cube(0.1),
        "a blue table": cube(5, length=0.5),  # IoU exactly 0.5
        "a lamp": cube(10.2),  # goes to the undescribed neighbour
        "w0 w1 w2 w3 w4": cube(15),
        "": cube(20),
    }
    scores = evaluate([sample(predicted(list(found.values()), list(found)), truth)], METRIC)

    cut = " ".join(LONG.split()[:30])
    references = [["a red chair", "the   chair"], ["a blue sofa"], ["a lamp"], [cut], ["a bin"]]
    theirs = {key: [f"sos {text} eos" for text in own] for key, own in enumerate(references)}
    for k, second, matched in (("0.25", "a blue table ", 0.8), ("0.50", "", 0.6)):
        captions = ["a red chair ", second, "", "w0 w1 w2 w3 w4 ", ""]
        ours = {key: [f"sos {text}eos"] for key, text in enumerate(captions)}
        assert scores[f"CIDEr_{k}"] == pytest.approx(Cider().compute_score(theirs, ours)[0])
        assert scores[f"BLEU-4_{k}"] == pytest.approx(Bleu().compute_score(theirs, ours)[0][3])
        assert scores[f"ROUGE-L_{k}"] == pytest.approx(Rouge().compute_score(theirs, ours)[0])
        assert scores[f"matched_{k}"] == matched


def test_only_the_chosen_metrics_and_thresholds_are_given():
    result = sample(predicted([cube(0)], ["a"]), true([cube(0), cube(5)], [["a"], ["b"]]))
    scores = evaluate([result], METRIC, metrics="CIDEr", iou_thresholds=[0.7])
    assert list(scores) == ["CIDEr_0.70", "matched_0.70"]


@pytest.mark.parametrize("metric", [METRIC, "BenchmarkCaptionMetric"])
@pytest.mark.parametrize("count", [1, 3])
def test_cider_is_withheld_where_no_word_is_rare(metric, count, monkeypatch):
    warnings = []
    monkeypatch.setattr(ScanMetric, "warn", warnings.append)
    boxes = [cube(5 * index) for index in range(count)]
    result = sample(predicted(boxes, ["a cot"] * count), true(boxes, [["a cot"]] * count))
    names = {key.split("_")[0] for key in evaluate([result], metric)}
    assert names & {"CIDEr", "ROUGE-L"} == {"ROUGE-L"}
    assert "several objects" in warnings[0]


def test_a_detector_or_undescribed_objects_give_no_score():
    assert evaluate([sample(predicted([cube(0)]), true([cube(0)], [["a"]]))], METRIC) == {}
    assert evaluate([sample(predicted([cube(0)], ["a"]), true([cube(0)]))], METRIC) == {}


def test_an_unknown_metric_is_refused_before_testing():
    with pytest.raises(InputError, match="SPICE"):
        evaluate([], METRIC, metrics=["SPICE"])
