import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider

from vote2cap_detr.scoring.captioning import match_objects
from vote2cap_detr.scoring.results import GroundTruth, PredictedBoxes
from vote2cap_detr.visualization.comparison import compare, corpus_cider
from vote2cap_detr.visualization.scene import Item
from vote2cap_detr.visualization.visualizer import read_items


def test_iou_and_cider_are_those_of_the_metric(sample):
    predictions = read_items(sample.pred_instances_3d, ())
    truths = read_items(sample.gt_instances_3d, ())
    elsewhere = [["a", "red", "chair", *["very"] * 40, "bed"]]
    compare(predictions, truths, corpus_cider([*sample.gt_instances_3d.descriptions, elsewhere]))
    assert [item.match for item in predictions] == [1, None, 2]
    assert [item.iou for item in predictions] == pytest.approx([0.75, 0, 1])

    references = {
        "bed": ["sos the red bed by the wall . eos", "sos a low bed eos"],
        "desk": ["sos a wooden desk eos"],
        "chair": [f"sos a red chair {'very ' * 27}eos"],
    }
    captions = {name: ["sos a red bed by the wall . eos"] for name in references}
    expected = Cider().compute_score(references, captions)[1][0]
    assert [item.cider for item in predictions] == [pytest.approx(expected), None, None]


@given(st.integers(0, 1000))
def test_the_misses_are_those_of_the_metric(seed):
    found, true = np.random.default_rng(seed).uniform(0.5, 1.5, (2, 6, 6))
    predictions, truths = ([Item(box, "", (0, 0, 0)) for box in x.tolist()] for x in (found, true))
    compare(predictions, truths, None)
    matches = match_objects(
        PredictedBoxes(found, np.ones(6), np.ones((6, 1)), ["a"] * 6),
        GroundTruth(true, np.zeros(6), [[["a"]]] * 6),
    )
    hits = {index for index, match in enumerate(matches) if match.iou > 0.25}
    assert {item.match for item in predictions} - {None} == hits
