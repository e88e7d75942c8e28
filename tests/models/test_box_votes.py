"""The head whose tokens vote boxes, its loss, and the captioner's view of neighbours."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet3d.registry import MODELS

from vote2cap_detr.datasets.batch import BoxTargets
from vote2cap_detr.io.configs import read_config
from vote2cap_detr.models import (
    Bounds,
    BoxVoteQueries,
    Clues,
    Detections,
    DetectionTargets,
    FaceVotingLayer,
    Tokens,
)
from vote2cap_detr.models.box_votes import BoxVotes, Members
from vote2cap_detr.models.neighbour_head import relations
from vote2cap_detr.ops.boxes import box_iou, to_faces

seeds = st.integers(0, 2**31)
BOXES = torch.tensor([[[0.0, 0, 0, 1, 1, 1], [3, 0, 0, 0.2, 0.4, 0.3]]])


@pytest.fixture(scope="module")
def config():
    return read_config("small/next").model


def test_a_faint_object_gets_a_query_before_a_clear_one_gets_its_second(monkeypatch):
    queries = BoxVoteQueries(4, 1, num_queries=2, separation=0.2, radius=0.3, slots=4)
    owners, confidence = [0, 0, 1, 0, 1], torch.tensor([[3.0, 4, -2, 2, -1]])
    votes = torch.stack([confidence, 0 * confidence], dim=-1), to_faces(BOXES[:, owners])
    monkeypatch.setattr(queries, "_vote", lambda tokens: votes)
    numbers = torch.arange(5.0).view(1, 5, 1)
    found, members = queries(Tokens(numbers.expand(-1, -1, 3), numbers))
    assert found.leaders.tolist() == [[1, 4]]
    used = members.bias[0] == 0
    assert [members.features[0, n, used[n], 0].tolist() for n in (0, 1)] == [[0, 1, 3], [2, 4]]


@given(seeds)
def test_an_untrained_layer_takes_the_box_that_its_members_agree_on(seed):
    torch.manual_seed(seed)
    faces = to_faces(BOXES)[:, :, None].repeat(1, 1, 3, 1)
    faces[:, :, 2] += 5  # an unused slot
    bias = torch.tensor([0, 0, -1e4]).expand(1, 2, 3)
    members = Members(torch.randn(1, 2, 3, 3), torch.randn(1, 2, 3, 4), faces, bias)
    layer = FaceVotingLayer(8, 4, member_width=6, heads=2, dropout=0)
    *_, boxes = layer(
        torch.randn(1, 2, 8), torch.rand(1, 2, 6) + 0.1, members, torch.zeros(1, 1, 1)
    )
    torch.testing.assert_close(boxes, BOXES, atol=1e-5, rtol=0)


def two_objects(instances):
    truth = BoxTargets(
        BOXES, torch.tensor([[1, 0]]), torch.tensor([2]), instances, torch.zeros(1, 4, 3)
    )
    return DetectionTargets.build(truth, torch.arange(instances.shape[1])[None], torch.tensor(2.0))


def test_a_token_on_an_object_without_a_box_has_no_box_to_learn():
    assert two_objects(torch.tensor([[2, 0, 3, 1]])).token_boxes.tolist() == [[1, -1, -1, 0]]


def test_the_loss_is_least_at_the_true_boxes_and_classes_with_one_query_each(config):
    targets, loss = two_objects(torch.tensor([[1, 1, 2, 0]])), MODELS.build(config.bbox_head.loss)
    torch.manual_seed(0)
    logits = torch.zeros(2, 1, 4, 3, requires_grad=True)  # of the tokens, then of the queries
    boxes = (BOXES[:, [0, 0, 1, 1]] + 0.1 * torch.rand(2, 1, 4, 6)).requires_grad_()
    optimizer = torch.optim.Adam([dict(params=logits, lr=0.3), dict(params=boxes, lr=0.002)])
    for _ in range(90):
        votes = BoxVotes(logits[0], boxes[0], torch.arange(4)[None])
        found = Detections(logits[1:], boxes[1:], (), votes)
        optimizer.zero_grad()
        sum(loss(found, loss.match(found, targets), targets, None).values()).backward()
        optimizer.step()
    assert box_iou(boxes[:, :, :3], BOXES[:, [0, 0, 1]]).min() > 0.9
    assert logits[0, 0].argmax(-1).tolist() == [1, 1, 0, 2]
    assert sorted(logits[1, 0].argmax(-1).tolist()) == [0, 1, 2, 2]


@given(seeds)
def test_relations_turn_with_the_room_and_mirroring_swaps_their_sides(seed):
    torch.manual_seed(seed)
    xyz = torch.rand(3, 6, 3) * torch.tensor([5, 3, 2])

    def seen(xyz):
        return relations(xyz[:, :1], xyz, Bounds.around(xyz))

    swapped = xyz[..., [1, 0, 2]]
    sides = torch.tensor([1, -1, 1, 1, -1, 1, 1, 1, 1])
    torch.testing.assert_close(seen(swapped), seen(xyz) * sides, atol=1e-3, rtol=0)
    turned = swapped * torch.tensor([-1, 1, 1]) + 7
    torch.testing.assert_close(seen(turned), seen(xyz), atol=1e-3, rtol=0)


def test_a_caption_sees_a_sure_object_before_a_nearer_doubtful_one(config):
    head = MODELS.build({**config.caption_head, "query_width": 4, "context_size": 2})
    features = torch.randn(1, 3, 4, requires_grad=True)
    xyz = torch.tensor([[[0.0, 0, 0], [0.5, 0, 0], [2, 0, 0]]])
    clues = Clues(features, xyz, None, Bounds.around(xyz), torch.tensor([[0.5, 0.02, 0.8]]))
    first = torch.zeros(1, dtype=torch.long)
    head._context(clues, first, first).square().sum().backward()
    assert features.grad[0].any(1).tolist() == [True, False, True]
