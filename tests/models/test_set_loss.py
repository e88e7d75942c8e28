import math

import pytest
import torch

from vote2cap_detr.datasets.batch import BoxTargets
from vote2cap_detr.models import Bounds, Detections, DetectionTargets, SetLoss

LOSS = SetLoss(10, 5, 1, 1, vote_weights=[10], no_object_weight=0.25, giou_cost=2)
ROOM = Bounds(torch.zeros(1, 1, 3), torch.full((1, 1, 3), 10.0))


def cubes(*xs):
    return torch.tensor([[x, 0, 0, 1.0, 1, 1] for x in xs]).view(1, -1, 6)


def evaluate(predicted, true, instances=(0, 0)):
    """One layer and one scan, two classes about which the model has no opinion, votes at 0."""
    count = true.shape[1]
    targets = BoxTargets(
        true,
        torch.zeros(1, count, dtype=torch.long),
        torch.tensor([count]),
        torch.tensor([instances]),
        torch.tensor([[[9.0, 9, 9], [1, 2, 3]]]),
    )
    targets = DetectionTargets.build(targets, torch.tensor([[0, 1]]), torch.tensor(float(count)))
    logits = torch.zeros(1, *predicted.shape[:2], 3)
    detections = Detections(logits, predicted[None], (torch.zeros(1, 2, 3),))
    matches = LOSS.match(detections, targets)
    losses = LOSS(detections, matches, targets, ROOM)
    return matches.flatten().tolist(), {name: loss.item() for name, loss in losses.items()}


def test_losses_by_hand():
    matches, losses = evaluate(cubes(9, 4.5, 0), cubes(0, 4), instances=(0, 1))
    assert matches == [2, 1]
    assert losses == pytest.approx(
        {
            "loss_giou": 10 * (1 - 1 / 3) / 2,
            "loss_centre": 5 * 0.05 / 2,
            "loss_size": 0,
            "loss_class": math.log(3),
            "loss_vote": 10 * 6,
        }
    )


def test_a_scan_without_boxes_has_only_a_class_loss():
    matches, losses = evaluate(cubes(1, 2), cubes())
    assert matches == [-1]
    assert losses.pop("loss_class") == pytest.approx(math.log(3))
    assert set(losses.values()) == {0}


def test_with_more_boxes_than_queries_the_closest_are_matched():
    matches, losses = evaluate(cubes(4), cubes(0, 4, 8))
    assert matches == [-1, 0, -1]
    assert losses["loss_giou"] == 0
