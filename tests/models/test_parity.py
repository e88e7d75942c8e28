"""The same numbers as the authors' program from the same weights, on the GPU if there is one."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mmengine.dataset import pseudo_collate

from vote2cap_detr.apis.loading import load_model
from vote2cap_detr.evaluation import AxisAlignedDetectionMetric, DenseCaptionMetric
from vote2cap_detr.models import MLEObjective, SCSTObjective
from vote2cap_detr.ops.points import take_rows

TRACED = 3  # scene0003_00


@pytest.fixture(scope="module", params=["v1", "v2"])
def case(request, shared, converted_checkpoint):
    return SimpleNamespace(
        model=load_model(converted_checkpoint(request.param)),
        arrays=np.load(shared / f"parity/{request.param}_expected.npz"),
        facts=json.loads((shared / f"parity/{request.param}_expected.json").read_text()),
    )


@pytest.fixture(scope="module")
def results(case, dataset):
    return [case.model.test_step(pseudo_collate([scan]))[0] for scan in dataset]


def network_input(model, *scans):
    return model.data_preprocessor(pseudo_collate(scans))


def error(found, expected):
    return np.abs(found.detach().cpu().numpy() - expected).max()


@torch.no_grad()
def test_trace(case, dataset):
    model, head = case.model, case.model.caption_head
    points = network_input(model, dataset[TRACED])["inputs"]["points"]
    cloud = model.encoder.sample_and_group(points)
    xyz = points[..., :3]
    tokens = model.encoder(cloud)
    queries = model.bbox_head.queries(tokens)
    _, clues = model.detect(cloud)
    first = torch.arange(32, device=points.device)
    prompt = head(clues, 0 * first, first)
    logits = head.language_model.teacher_force(*prompt, 0 * first[:, None, None])
    assert cloud.samples[0].tolist() == case.arrays["trace/token_indices"].tolist()
    steps = {
        "input": points[0],
        "token_features": model.encoder.tokenizer(
            xyz, points[..., 3:], take_rows(xyz, cloud.samples), cloud.neighbours[0]
        )[0],
        "encoder_features": tokens.features[0],
        "vote_xyz": queries.votes[0],
        "query_features": queries.features[0],
        "memory": clues.memory.features[0],
        "caption_prefix": prompt.prefix,
        "caption_context": prompt.context[0],
        "first_word_logits": logits[:, 0, 0],
    }
    for name, found in steps.items():
        expected = case.arrays[f"trace/{name}"]
        assert error(found[: len(expected)], expected) < (1e-3 if "logits" in name else 1e-4), name


@torch.no_grad()
def test_logits_and_boxes(case, dataset):
    errors = []
    for scan in dataset:
        logits, boxes, *_ = case.model(**network_input(case.model, scan), mode="tensor")
        name = scan["data_samples"].scan_id
        expected = np.hstack([case.arrays[f"{name}/centers"], case.arrays[f"{name}/sizes"]])
        errors.append(
            (error(logits[-1, 0], case.arrays[f"{name}/logits"]), error(boxes[-1, 0], expected))
        )
    assert len(errors) == 8
    assert (np.array(errors) < [0.2, 5e-3]).all()
    assert (np.array(errors) < [1e-3, 1e-4]).all(1).sum() >= 6  # a near-tie can swap two samples


def test_nms_survivors(case, results):
    for result in results:
        expected = np.flatnonzero(case.arrays[f"{result.scan_id}/nms_keep"])
        assert sorted(result.pred_proposals_3d.queries.tolist()) == expected.tolist()


@pytest.mark.parametrize("search", ["beam", "greedy"])
def test_captions(case, dataset, results, search, monkeypatch):
    if search == "greedy":
        monkeypatch.setitem(case.model.test_cfg, "greedy", True)
        results = [case.model.test_step(pseudo_collate([scan]))[0] for scan in dataset]
    differing = 0
    for result in results:
        objects = result.pred_instances_3d
        found = dict(zip(objects.queries.tolist(), objects.captions, strict=True))
        expected = {item["query"]: item[search] for item in case.facts["scenes"][result.scan_id]}
        assert found.keys() == expected.keys()
        differing += sum(found[query] != expected[query] for query in found)
    assert differing <= 2


def score(metric, dataset, results):
    metric.dataset_meta = dataset.metainfo
    metric.process(None, [result.to_dict() for result in results])
    return metric.evaluate(len(results))


def test_detection_metrics(case, dataset, results):
    found = score(AxisAlignedDetectionMetric(), dataset, results)
    classes = dataset.metainfo["classes"]
    for threshold, expected in case.facts["detection"].items():
        for ours, theirs, mean in (("AP", "Average Precision", "mAP"), ("AR", "Recall", "AR")):
            suffix = f"{ours}_{float(threshold):.2f}"
            values = [found.get(f"{name}_{suffix}", 0) for name in classes]
            assert values == pytest.approx([expected[f"{n} {theirs}"] for n in classes], abs=1e-4)
            # The authors count the three absent classes as 0.
            assert found[f"m{suffix}"] * 15 / 18 == pytest.approx(expected[mean], abs=1e-4)


@pytest.mark.parametrize("names", [("CIDEr", "BLEU-4", "ROUGE-L"), ("METEOR",)], ids="+".join)
def test_caption_metrics(case, dataset, results, names):
    found = score(DenseCaptionMetric(metrics=names), dataset, results)
    for threshold, expected in case.facts["captioning"].items():
        suffix = f"{float(threshold):.2f}"
        assert round(found[f"matched_{suffix}"] * 145) == expected["matched"]
        for name in names:
            assert found[f"{name}_{suffix}"] == pytest.approx(expected[name], abs=1e-4)


def backpropagate(model, objective, dataset, descriptions, monkeypatch):
    monkeypatch.setattr(model, "objective", objective(model))
    monkeypatch.setattr(model, "freeze", lambda weights: None)  # other tests share the model
    model.objective.setup(dataset)
    data = network_input(model, dataset[3], dataset[5])
    for sample in data["data_samples"]:
        truth = sample.gt_instances_3d
        truth.descriptions = [each[descriptions] for each in truth.descriptions]
    model.zero_grad()
    total, losses = model.parse_losses(model(**data, mode="loss"))
    total.backward()
    return {name: value.item() for name, value in losses.items()}, data


def gradient_norm(*modules):
    gradients = [p.grad for module in modules for p in module.parameters() if p.grad is not None]
    return torch.nn.utils.get_total_norm(gradients).item()


def test_mle_losses_and_gradients(case, dataset, monkeypatch):
    model, expected = case.model, case.facts["losses"]
    losses, data = backpropagate(model, MLEObjective, dataset, slice(1), monkeypatch)
    names = {"giou": "giou", "sem_cls": "class", "center": "centre", "size": "size"}
    for theirs, ours in names.items():
        assert losses[f"loss_{ours}"] == pytest.approx(expected["all_layers"][theirs], rel=1e-4)
    for theirs, ours in {"vote": "loss_vote", "caption": "loss_caption", "total": "loss"}.items():
        assert losses[ours] == pytest.approx(expected[theirs], rel=1e-4)

    head, captioner = model.bbox_head, model.caption_head
    norms = {
        "detector.tokenizer": gradient_norm(model.encoder.tokenizer),
        "detector.vote_query_generator": gradient_norm(head.queries),
        "detector.decoder": gradient_norm(head.decoder.layers, head.decoder.norm),
        "captioner": gradient_norm(
            *(m for m in captioner.children() if m is not captioner.adapters)
        ),
    }
    assert norms == pytest.approx(expected["grad_norm"], rel=1e-3)

    detect = model.detect
    monkeypatch.setattr(model, "detect", lambda *args: detect(*args, all_layers=False))
    with torch.no_grad():
        last = model(**data, mode="loss")
    for theirs, ours in names.items():
        assert last[f"loss_{ours}"].item() == pytest.approx(
            expected["last_layer"][theirs], rel=1e-4
        )


def test_scst_loss_and_gradient(case, dataset, monkeypatch):
    model, expected = case.model, case.facts["losses"]
    losses, _ = backpropagate(model, SCSTObjective, dataset, slice(None), monkeypatch)
    assert losses["loss"] == pytest.approx(expected["scst"], rel=1e-4)
    assert gradient_norm(model) == pytest.approx(expected["scst_grad_norm"], rel=1e-3)
