import pytest
import torch

from vote2cap_detr.acceleration import fusion


@pytest.fixture
def compile_with(monkeypatch):
    def use(backend):
        compile = torch.compile
        monkeypatch.setattr(
            torch, "compile", lambda f, **options: compile(f, backend=backend, **options)
        )
        for name in ("_compiled", "_compiler_runs"):
            monkeypatch.setattr(fusion, name, fusion.cache(getattr(fusion, name).__wrapped__))

    return use


def test_without_a_compiler_blocks_run_as_written_and_say_so_once(compile_with, monkeypatch):
    def fail(graph, inputs):
        raise RuntimeError("no C compiler")

    compile_with(fail)
    messages = []
    monkeypatch.setattr(fusion, "print_log", lambda message, *_: messages.append(message))
    for _ in range(2):
        with fusion.fused_blocks():
            assert fusion.fusable(lambda x: x + 1)(torch.ones(1)) == 2
    assert len(messages) == 1


def test_varying_shapes_are_compiled_only_up_to_a_limit(compile_with, monkeypatch):
    compiled = []
    compile_with(lambda graph, inputs: compiled.append(graph) or graph.forward)
    monkeypatch.setattr(fusion, "_compiler_runs", lambda: True)
    double = fusion.fusable(lambda x: x * 2)
    with fusion.fused_blocks():
        for size in range(1, 30):
            assert double(torch.ones(size)).sum() == 2 * size
    assert len(compiled) == torch._dynamo.config.recompile_limit < 29
