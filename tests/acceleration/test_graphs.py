"""When a `GraphCache` captures, replays or just runs. A Python closure stands in for the graph."""

from types import SimpleNamespace

import pytest
import torch
from torch.utils._pytree import tree_unflatten

from vote2cap_detr.acceleration import graphs


@pytest.fixture
def cache(monkeypatch):
    def capture(function, leaves, structure):
        def run():
            return function(*tree_unflatten(leaves, structure))

        result, tensors = run(), [leaf for leaf in leaves if torch.is_tensor(leaf)]
        return graphs._Graph(SimpleNamespace(replay=lambda: result.copy_(run())), tensors, result)

    monkeypatch.setattr(graphs, "_capture", capture)
    monkeypatch.setattr(graphs, "uses_triton", lambda tensor: True)
    return graphs.GraphCache()


def test_a_replay_follows_its_arguments_and_spares_earlier_results(cache):
    calls = [(torch.rand(3), factor) for factor in (2, 2, 2, 5, 2, 5, 5)]
    expected = [x * factor for x, factor in calls]
    torch.testing.assert_close([cache.run(torch.mul, *call) for call in calls], expected)
    assert len(cache) == 2


def test_varying_shapes_are_captured_only_up_to_a_limit(cache):
    for size in [*range(1, 100)] * 3:
        x = torch.rand(size)
        assert torch.equal(cache.run(torch.neg, x), -x)
    assert len(cache) == graphs._MAX_GRAPHS
