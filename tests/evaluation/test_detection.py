import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evaluation.samples import (
    CLASSES,
    cube,
    evaluate,
    predicted,
    random_samples,
    sample,
    true,
)
from vote2cap_detr.evaluation.samples import read_sample
from vote2cap_detr.scoring.boxes import pairwise_iou

METRIC = "AxisAlignedDetectionMetric"


def test_a_case_worked_by_hand():
    # A hit, its duplicate, a box of IoU exactly 0.5, a hit, and one of too little objectness.
    boxes = [cube(0), cube(0), cube(5, length=0.5), cube(10), cube(15)]
    found = predicted(boxes, scores=[0.9, 0.8, 0.7, 0.6, 0.04])
    scores = evaluate([sample(found, true([cube(x) for x in (0, 5, 10, 15)]))], METRIC)
    expected = {"AP_0.25": 2.5 / 4, "AR_0.25": 3 / 4, "AP_0.50": 1.5 / 4, "AR_0.50": 2 / 4}
    assert scores == {
        prefix + key: value for prefix in ("m", "chair_") for key, value in expected.items()
    }


def plain_precision_and_recall(scans, label, threshold):
    candidates = [
        (objectness * probs[label], scan, box)
        for scan in scans
        for box, objectness, probs in zip(
            scan.proposals.boxes, scan.proposals.objectness, scan.proposals.class_probs, strict=True
        )
        if objectness > 0.05
    ]
    taken, hits = set(), []
    for _, scan, box in sorted(candidates, key=lambda candidate: -candidate[0]):
        iou = pairwise_iou(box[None], scan.truth.boxes)[0] * (scan.truth.labels == label)
        hits.append(iou.max() > threshold and (scan.scan_id, iou.argmax()) not in taken)
        if hits[-1]:
            taken.add((scan.scan_id, iou.argmax()))
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    total = sum(np.sum(scan.truth.labels == label) for scan in scans)
    return sum(precision[rank:].max() for rank in np.flatnonzero(hits)) / total, len(taken) / total


@given(st.integers(0, 999), st.sampled_from([0.25, 0.5]))
def test_agrees_with_a_plain_loop(seed, threshold):
    samples = random_samples(seed)
    scores = evaluate(samples, METRIC)
    scans = [read_sample(result.to_dict()) for result in samples]
    for label in {label for scan in scans for label in scan.truth.labels}:
        ours = [scores[f"{CLASSES[label]}_{name}_{threshold:.2f}"] for name in ("AP", "AR")]
        assert ours == pytest.approx(plain_precision_and_recall(scans, label, threshold))


def test_earlier_layers_get_their_own_means():
    result = sample(predicted([cube(0), cube(5)]), true([cube(0), cube(5)]))
    result.pred_proposals_3d_layer0 = predicted([])
    result.pred_proposals_3d_layer1 = predicted([cube(0)])
    scores = evaluate([result], METRIC)
    assert [scores[f"{layer}mAP_0.50"] for layer in ("layer0_", "layer1_", "")] == [0, 0.5, 1]
