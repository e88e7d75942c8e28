"""Researchers' own parts, beyond the manual's examples."""

from typing import Annotated

import numpy as np
import pytest
import torch
from mmdet3d.registry import MODELS
from mmengine.model import convert_sync_batchnorm, revert_sync_batchnorm
from mmengine.registry import init_default_scope
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from tests.commands import child_of, learnt, logged, refusal, vote2cap
from tests.small_runs import save_config, small_config
from vote2cap_detr.apis import load_model, read_config
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.files import read_json
from vote2cap_detr.models import (
    CaptionReward,
    DecoderLayer,
    HungarianMatcher,
    Queries,
    Vote2CapDETR,
    VoteQueryHead,
)
from vote2cap_detr.parts import Defines, Free, Tied
from vote2cap_detr.text.scorers import CaptionScorer

SHORT = ["--cfg-options", "train_cfg.max_iters=1"]


@MODELS.register_module(force=True)
class TemperedDetector(Vote2CapDETR):
    def __init__(self, temperature=1.0, **kwargs):
        super().__init__(**kwargs)
        self.temperature = temperature
        self.neck = torch.nn.Linear(2, 2)

    def extract_feat(self, batch_inputs):
        tokens = super().extract_feat(batch_inputs)
        return tokens._replace(features=tokens.features + self.neck.bias.sum())

    def loss(self, batch_inputs, batch_data_samples):
        assert all("gt_instances_3d" in sample for sample in batch_data_samples)
        losses = super().loss(batch_inputs, batch_data_samples)
        return losses | {"loss_own": [next(iter(losses.values())), torch.ones(3)]}


def test_a_detector_subclass_keeps_its_arguments_and_its_loss(config, tmp_path):
    text = "model = dict(type='TemperedDetector', temperature=0.25)"
    child = child_of(config, tmp_path, text)
    vote2cap("train", child, "--work-dir", tmp_path, "--stage", "pretrain", *SHORT)
    assert load_model(tmp_path / "final.pth").temperature == 0.25
    moments = load_from_local(tmp_path / "pretrain/iter_1.pth")["optimizer"]["state"]
    assert moments[max(moments)]["exp_avg"].all()  # the neck's bias
    first = logged(tmp_path / "pretrain")[0]
    assert first["loss_own"] == pytest.approx(first["loss_giou"] + 1)


def test_scst_freezes_what_a_subclass_has_added(config, whole_run, tmp_path):
    child = child_of(config, tmp_path, "model = dict(type='TemperedDetector')")
    start = ["--stage", "mle", "scst", "--load-from", whole_run / "final.pth"]
    vote2cap(
        "train", child, "--work-dir", tmp_path, *start, *SHORT, "optim_wrapper.optimizer.lr=0.1"
    )
    changed = learnt(tmp_path / "mle/best.pth", tmp_path / "final.pth")
    assert {name.partition(".")[0] for name in changed} == {"caption_head"}


def test_an_argument_that_no_checkpoint_could_hold_is_refused(config):
    with pytest.raises(InputError, match=r"model\.temperature is a object"):
        MODELS.build(
            {**read_config(config).model, "type": "TemperedDetector", "temperature": object()}
        )


@MODELS.register_module(force=True)
class DenoisingHead(VoteQueryHead):
    def forward(self, tokens, bounds, targets=None, all_layers=True):
        detections, clues = super().forward(tokens, bounds, targets, all_layers)
        if targets is None:
            return detections, clues
        places = targets.boxes[..., :3] + 0.1 * torch.randn_like(targets.boxes[..., :3])
        blank = places.new_zeros(*places.shape[:2], tokens.features.shape[2])
        denoised, _ = self.decode(Queries(places, blank, tokens.xyz), clues.memory, bounds)
        return detections._replace(extras=denoised.boxes), clues


@MODELS.register_module(force=True)
class DenoisingTerm(torch.nn.Module):
    def forward(self, matched):
        errors = (matched.detections.extras - matched.targets.boxes).abs().sum(-1)
        return list(errors * matched.targets.real)


@MODELS.register_module(force=True)
class FirstComeMatcher(HungarianMatcher):
    def costs(self, logits, boxes, targets):
        return -torch.eye(targets.boxes.shape[1], boxes.shape[2]).expand(*boxes.shape[:2], -1, -1)


def test_denoising_queries_a_list_of_losses_and_another_matcher(config, whole_run, tmp_path):
    text = """
        terms = dict(denoising=dict(type="DenoisingTerm"), size=None, giou=dict(loss_weight=0))
        loss = dict(terms=terms, matcher=dict(type="FirstComeMatcher"))
        model = dict(bbox_head=dict(type="DenoisingHead", loss=loss))
    """
    vote2cap("train", child_of(config, tmp_path, text), "--work-dir", tmp_path, *SHORT)
    first, usual = (logged(run / "pretrain")[0] for run in (tmp_path, whole_run))
    terms = {name: value for name, value in first.items() if name.startswith("loss_")}
    assert terms.keys() == {
        f"loss_{name}" for name in ("giou", "centre", "class", "vote", "denoising")
    }
    assert first["loss"] == pytest.approx(sum(terms.values()))
    assert terms["loss_denoising"] > terms["loss_giou"] == 0
    assert terms["loss_centre"] > usual["loss_centre"]


@MODELS.register_module(force=True)
class DeclaringLayer(DecoderLayer):
    def __init__(
        self,
        tied: Tied[int] = 0,
        free: Free[int] = 0,
        kind: Annotated[int, Defines("kinds of gate")] = 0,
        other=0,
        **kwargs,
    ):
        super().__init__(**kwargs)


@pytest.mark.parametrize(
    ("setting", "in_testing", "in_training"),
    [
        ("tied=0", "", ""),
        ("free=1", "", ""),
        ("other=1", "warning", "warning"),
        ("tied=1", "error", "warning"),
        ("kind=1", "error", "error"),
    ],
)
def test_a_part_declares_what_its_weights_depend_on(
    declared, tmp_path, capsys, setting, in_testing, in_training
):
    config, weights = declared
    options = ["--work-dir", tmp_path, *SHORT, f"model.bbox_head.decoder.layer.{setting}"]
    commands = {
        ("test", config, weights, "--stage", "pretrain"): in_testing,
        ("train", config, "--stage", "pretrain", "--load-from", weights): in_training,
    }
    for command, expected in commands.items():
        if expected == "error":
            assert setting[:4] in refusal(*command, *options)
        else:
            vote2cap(*command, *options)
            assert capsys.readouterr().out.count("were trained with 0") == bool(expected)


@pytest.fixture(scope="module")
def declared(config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("declared")
    text = "model = dict(bbox_head=dict(decoder=dict(layer=dict(type='DeclaringLayer'))))"
    child = child_of(config, folder, text)
    vote2cap("train", child, "--work-dir", folder, "--stage", "pretrain", *SHORT)
    return child, folder / "final.pth"


def test_a_toolbox_part_captions_with_its_config(rooms, tmp_path):
    config = small_config("votenet_scanrefer", rooms, tmp_path, iterations=1)
    config.model.bbox_head.loss.size.type = "mmdet.L1Loss"
    path = save_config(config, tmp_path / "own.py")
    vote2cap("train", path)
    scan = min(rooms.glob("points/*.bin"))
    command = ["caption", scan, "--weights", tmp_path / "final.pth", "--out-dir", tmp_path]
    assert "--config FILE" in refusal(*command)
    vote2cap(*command, "--config", path)
    assert read_json(tmp_path / f"{scan.stem}.json")["points"]["read"] > 0


@pytest.mark.parametrize("name", ["vote2cap_pp_scanrefer", "votenet_scanrefer"])
def test_synced_norms_compute_what_ours_do(name):
    """Without a process group, a `SyncBatchNorm` is an ordinary one."""
    init_default_scope("mmdet3d")
    torch.manual_seed(0)
    model = MODELS.build(small_config(name, "", "").model)
    inputs = {"points": torch.rand(2, 256, 3 + model.data_preprocessor.num_features)}
    results = []
    for convert in (lambda model: model, convert_sync_batchnorm, revert_sync_batchnorm):
        model = convert(model).train()
        torch.manual_seed(0)
        results.append(model(inputs, mode="tensor").votes[0])
        assert model.eval()(inputs, mode="tensor").boxes.isfinite().all()
    for result in results[1:]:
        torch.testing.assert_close(result, results[0], atol=1e-3, rtol=1e-3)


@pytest.mark.usefixtures("small_table")
def test_the_reward_mixes_the_metrics_of_the_literature():
    references = [["a red chair near the desk", "the chair is red"], ["a tall lamp stands here"]]
    captions = [["a red chair", "the chair is red"], ["a lamp stands here", ""]]
    reward = CaptionReward({"CIDEr": 1, "BLEU-4": 2, "ROUGE-L": 3, "METEOR": 4})
    split = [
        [[text.split() for text in texts] for texts in side] for side in (captions, references)
    ]
    reward.setup(split[1])
    found = reward(*split)

    truths = {i: [f"{text} eos" for text in texts] for i, texts in enumerate(references)}
    trials = [[f"{text} eos".strip() for text in trial] for trial in zip(*captions, strict=True)]
    meteors = CaptionScorer("METEOR").score(trials, [*truths.values()], pytest.fail)["METEOR"]
    for column, (trial, meteor) in enumerate(zip(trials, meteors, strict=True)):
        guesses = {i: [text] for i, text in enumerate(trial)}
        cider, bleu, rouge = (
            s.compute_score(truths, guesses)[1] for s in (Cider(), Bleu(), Rouge())
        )
        expected = cider + 2 * np.array(bleu[3]) + 3 * rouge + 4 * meteor.sentences
        np.testing.assert_allclose(found[:, column], expected)
