"""Every kernel against its plain reference. Without a GPU, Triton runs under its interpreter."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.ops import cuda
from vote2cap_detr.ops.assignment import assign, assign_reference
from vote2cap_detr.ops.ball_query import ball_query, ball_query_reference
from vote2cap_detr.ops.sampling import farthest_point_sample, farthest_point_sample_reference

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
backends = pytest.mark.parametrize("backend", ["cpu", "triton"])


def run(backend, op, *args):
    if backend == "cpu":
        return op(*args)
    pytest.importorskip("triton")
    kernel = getattr(import_module(op.__module__.replace(".ops.", ".ops.cuda.")), op.__name__)
    return kernel(*(arg.to(DEVICE) if torch.is_tensor(arg) else arg for arg in args)).cpu()


@st.composite
def clouds(draw, max_points=1300):
    """Two scans; on a coarse lattice they are full of ties and repeated points."""
    generator = torch.Generator().manual_seed(draw(st.integers(0, 1000)))
    xyz = torch.rand(2, draw(st.integers(1, max_points)), 3, generator=generator)
    xyz *= torch.tensor([draw(st.sampled_from([0.0, 1.0, 30.0])), 4.0, 2.0])
    return (xyz * 2).round() / 2 if draw(st.booleans()) else xyz - 7


@backends
def test_sampling_by_hand(backend):
    line = torch.tensor([[[x, 0.0, 0.0] for x in (0, 1, 10, 4, 6, 10)]])
    assert run(backend, farthest_point_sample, line, 7).tolist() == [[0, 2, 3, 4, 1, 0, 0]]


@backends
@given(xyz=clouds(), count=st.integers(1, 12))
def test_sampling_matches_the_reference(backend, xyz, count):
    expected = farthest_point_sample_reference(xyz, count)
    assert torch.equal(run(backend, farthest_point_sample, xyz, count), expected)


@given(xyz=clouds(5000))
def test_sampling_a_sample_gives_its_prefix(xyz):
    indices = farthest_point_sample(xyz, 200)
    assert torch.equal(indices, farthest_point_sample_reference(xyz, 200))
    sample = xyz[0, indices[0]]
    assert torch.equal(sample[farthest_point_sample(sample[None], 50)[0]], sample[:50])


@backends
def test_ball_query_by_hand(backend):
    line = torch.tensor([[[x, 0.0, 0.0] for x in (5, 0.5, 1, 0, -0.25, 0.1)]])
    centres = torch.tensor([[[0.0, 0, 0], [1.25, 0, 0], [9, 0, 0]]])
    found = run(backend, ball_query, line, centres, 1.0, 3)
    assert found.tolist() == [[[1, 3, 4], [1, 2, 1], [0, 0, 0]]]


@backends
@given(clouds(), st.integers(1, 9), st.sampled_from([0.1, 0.5, 50.0]), st.integers(1, 20))
def test_ball_query_matches_the_reference(backend, xyz, count, radius, slots):
    centres = xyz[:, -count:] + torch.tensor([0.0, 0.0, 0.25])
    expected = ball_query_reference(xyz, centres, radius, slots)
    assert torch.equal(run(backend, ball_query, xyz, centres, radius, slots), expected)


@backends
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_non_finite_points_give_indices_in_range(backend, value):
    xyz = torch.rand(1, 50, 3)
    xyz[0, ::3] = value
    samples = run(backend, farthest_point_sample, xyz, 5)
    found = run(backend, ball_query, xyz, xyz[:, :5], 0.3, 4)
    assert set(samples.flatten().tolist() + found.flatten().tolist()) <= set(range(50))


@pytest.mark.parametrize("shape", [(5, 3), (1, 0, 3), (1, 5, 2)])
def test_bad_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="expected points"):
        farthest_point_sample(torch.zeros(shape), 2)


@backends
@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_assignment_is_the_cheapest(backend, seed, rows, columns, ties):
    generator = torch.Generator().manual_seed(seed)
    costs = torch.randn(2, rows, columns, generator=generator)
    costs = costs.round() if ties else costs
    counts = torch.tensor([rows, seed % rows])
    found, expected = run(backend, assign, costs, counts), assign_reference(costs, counts)
    for cost, count, match, best in zip(costs, counts, found, expected, strict=True):
        assert (match[count:] == -1).all()
        assert len(match[match >= 0].unique()) == (match >= 0).sum() == min(count, columns)
        total, lowest = (cost[range(rows), m][m >= 0].sum().item() for m in (match, best))
        assert total == pytest.approx(lowest, abs=1e-5)


def test_without_triton_the_ops_still_run_and_say_so_once(monkeypatch):
    def fail(*args):
        raise RuntimeError("no C compiler")

    pytest.importorskip("triton")
    messages = []
    monkeypatch.setattr("vote2cap_detr.ops.cuda.ball_query.ball_query", fail)
    monkeypatch.setattr(cuda, "print_log", lambda message, *_: messages.append(message))
    monkeypatch.setattr(cuda, "_triton_runs", cuda.cache(cuda._triton_runs.__wrapped__))
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    xyz = torch.rand(1, 100, 3, device=DEVICE)
    assert torch.equal(farthest_point_sample(xyz, 9), farthest_point_sample_reference(xyz, 9))
    assert torch.equal(ball_query(xyz, xyz, 0.3, 4), ball_query_reference(xyz, xyz, 0.3, 4))
    assert len(messages) == 1


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")
@pytest.mark.parametrize("points", [40_000, 400_000])
def test_gpu_and_cpu_agree_at_full_size(points):
    generator = torch.Generator().manual_seed(0)
    xyz = torch.rand(2, points, 3, generator=generator) * torch.tensor([8, 6, 0.5])
    samples = farthest_point_sample(xyz, 2048)
    assert torch.equal(farthest_point_sample(xyz.cuda(), 2048).cpu(), samples)
    centres = xyz[:, samples[0]]
    found = ball_query(xyz.cuda(), centres.cuda(), 0.2, 64)
    assert torch.equal(found.cpu(), ball_query(xyz, centres, 0.2, 64))
    costs, counts = torch.randn(3, 384, 256, generator=generator), torch.tensor([0, 110, 300])
    assert torch.equal(assign(costs.cuda(), counts.cuda()).cpu(), assign(costs, counts))


def test_triton_kernels_compile_for_ampere_and_hopper(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    script = Path(__file__).with_name("compile_kernels.py")
    output = subprocess.run([sys.executable, script], capture_output=True, text=True)
    warps = {"_sample": 16, "_query": 1, "_assign": 1}
    expected = [f"{name} {gpu} {count}" for gpu in (80, 86, 90) for name, count in warps.items()]
    assert output.stdout.splitlines() == expected, output.stderr
