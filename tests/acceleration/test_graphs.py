"""When a `GraphCache` captures, replays or just runs. A trace stands in for the graph: it too
replays fixed operations, with whatever Python numbers it saw."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_unflatten

from vote2cap_detr.acceleration import graphs


@pytest.fixture
def cache(monkeypatch):
    def capture(function, leaves, structure):
        tensors = [leaf for leaf in leaves if torch.is_tensor(leaf)]

        def run(*given):
            values = iter(given)
            arguments = [next(values) if torch.is_tensor(leaf) else leaf for leaf in leaves]
            return function(*tree_unflatten(arguments, structure))

        traced, result = make_fx(run)(*tensors), run(*tensors)
        graph = SimpleNamespace(replay=lambda: result.copy_(traced(*tensors)))
        return graphs._Graph(graph, tensors, result)

    monkeypatch.setattr(graphs, "_capture", capture)
    monkeypatch.setattr(graphs, "_pool", graphs._Pool())
    return graphs.GraphCache(lambda tensor: True)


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


class Power:
    def __init__(self):
        self.power = 1

    def __call__(self, x):
        return x**self.power


class Term(torch.nn.Module):
    shift = 0

    def __init__(self):
        super().__init__()
        self.weight, self.rounds, self.helper = 2.0, [1.0], SimpleNamespace(cost=Power())
        self.offset = torch.zeros(3)

    def forward(self, x):
        x = self.weight * self.rounds[0] * self.helper.cost(x) + self.shift + self.offset
        return x if self.training else -x


@pytest.mark.parametrize(
    "change",
    [
        lambda term: setattr(term, "weight", 5.0),
        lambda term: term.rounds.__setitem__(0, 3.0),
        lambda term: setattr(term.helper.cost, "power", 2),
        lambda term: setattr(term, "shift", 1),
        lambda term: setattr(term, "offset", torch.ones(3)),
        lambda term: term.eval(),
        lambda term: term.register_forward_hook(lambda module, _, result: result + 1),
    ],
)
def test_a_python_value_that_a_hook_changes_reaches_the_next_step(cache, change):
    model, x = torch.nn.Sequential(Term()), torch.rand(3)
    for _ in range(3):
        before = cache.run(model.forward, x, reads=model)
    change(model[0])
    assert not torch.allclose(model(x), before)
    for _ in range(3):
        torch.testing.assert_close(cache.run(model.forward, x, reads=model), model(x))
    assert len(cache) == 1


def test_each_autocast_dtype_has_its_graph_and_none_reads_a_cached_cast(cache):
    layer, x, seen = torch.nn.Linear(3, 3), torch.rand(2, 3), []

    def function(x):
        seen.append(torch.is_autocast_cache_enabled())
        return layer(x)

    for dtype in (torch.bfloat16, torch.float16):
        with torch.no_grad(), torch.autocast("cpu", dtype):
            seen.clear()
            assert [cache.run(function, x).dtype for _ in range(3)] == [dtype] * 3
            assert seen == [True, False, False]  # the eager run, then this fixture's capture
            assert torch.is_autocast_cache_enabled()


def test_threads_do_not_overwrite_each_others_results(cache):
    for _ in range(2):
        cache.run(torch.neg, torch.zeros(3))
    (call,) = cache._calls.values()
    replay = call.graph.graph.replay
    call.graph.graph.replay = lambda: (time.sleep(0.01), replay())  # as another thread gets a turn
    inputs = list(torch.rand(8, 3))
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(partial(cache.run, torch.neg), inputs))
    torch.testing.assert_close(results, [-x for x in inputs])


@pytest.mark.parametrize(("trains", "held"), [(True, 0), (False, 1)])
def test_a_new_shape_does_not_run_beside_a_training_graph(cache, trains, held):
    graphs_during = []

    def function(x):
        graphs_during.append(len(cache))
        return -x

    with torch.set_grad_enabled(trains):
        for size in (1, 1, 2):
            cache.run(function, torch.ones(size))
        assert graphs_during[-1] == held
        assert cache.run(function, torch.full((1,), 3.0)) == -3
    assert len(cache) == 1
