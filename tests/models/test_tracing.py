"""What the GPU path relies on can be checked on a CPU: each fusable block is one graph."""

import pytest
import torch
from mmdet3d.registry import DATASETS, MODELS
from mmengine.registry import init_default_scope

from tests.small_runs import small_config
from vote2cap_detr.acceleration import fusion
from vote2cap_detr.datasets import stack_scans
from vote2cap_detr.engine.runners import stage_config
from vote2cap_detr.io.configs import read_config

PLUS_PLUS = {
    "model.bbox_head.decoder.num_refinements": 1,
    "model.bbox_head.loss.vote_weights": [10, 10],
    "model.caption_head.num_adapters": 2,
    "model.bbox_head.decoder.refinement_dropout": 0.0,
    "model.caption_head.adapter_dropout": 0.0,
}


DROPOUT = dict.fromkeys(["model.encoder.dropout", "model.bbox_head.decoder.dropout"], 0.1)


@pytest.mark.parametrize(
    ("name", "as_trained"),
    [("pp", False), ("pp", True), ("next", True)],
    ids=["++ in float32", "++ in bf16 with dropout", "next in bf16 with dropout"],
)
def test_blocks_trace_without_breaks_and_give_the_same_losses(rooms, monkeypatch, name, as_trained):
    init_default_scope("mmdet3d")
    torch.compiler.reset()
    options = PLUS_PLUS | (DROPOUT if as_trained else {})
    whole = read_config("vote2cap_quickstart", options)
    if name == "next":
        whole = small_config("vote2cap_next_scanrefer", rooms, "")
        whole.model.caption_head.language_model.dropout = 0.0  # it runs unfused
    config = stage_config(whole, "mle")
    dataset = DATASETS.build({**config.train_dataloader.dataset, "data_root": rooms})
    torch.manual_seed(0)
    model = MODELS.build(config.model)
    model.objective.setup(dataset)
    data = model.data_preprocessor(stack_scans([dataset[0], dataset[1]]))
    step = model.objective.prepare(data["inputs"]["points"], data["data_samples"])
    graphs = []

    def trace(block):
        return torch.compile(block, fullgraph=True, dynamic=False, backend=record)

    def record(graph, inputs):
        graphs.append(graph)
        return graph.forward

    def losses():
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, as_trained):
            return {name: loss.item() for name, loss in model.objective.losses(step).items()}

    monkeypatch.setattr(fusion, "_compiler_runs", lambda: True)
    monkeypatch.setattr(fusion, "_compiled", fusion.cache(trace))
    with fusion.fused_blocks():
        traced = losses()
        count = len(graphs)
        losses()
    assert len(graphs) == count > 8
    if as_trained:  # the CPU's own dropout would draw other masks
        monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    assert traced == pytest.approx(losses(), rel=1e-5)
