from argparse import Namespace

import pytest
import torch

from tests.commands import refusal, vote2cap, weights
from vote2cap_detr.apis.loading import load_model
from vote2cap_detr.compat.checkpoint_loading import load_from_local
from vote2cap_detr.io.vocabulary import write_vocabulary
from vote2cap_detr.text.vocabulary import Vocabulary

FIRST_LAYER = "detector.tokenizer.mlp_module.layer0.conv.weight"
NINTH_LAYER = "detector.decoder.layers.8.norm1.bias"


@pytest.fixture
def theirs(authors_checkpoint):
    return load_from_local(authors_checkpoint("v1"))


@pytest.fixture
def command(shared, tmp_path):
    def command(content):
        torch.save(content, tmp_path / "in.pth")
        vocabulary = ["--vocabulary", shared / "data/meta/ScanRefer_vocabulary.json"]
        return ["convert-checkpoint", tmp_path / "in.pth", tmp_path / "out.pth", *vocabulary]

    return command


@pytest.mark.parametrize("args", [None, Namespace(use_color=True), {"use_height": True}])
def test_spare_tensors_and_missing_arguments_change_nothing(
    theirs, command, converted_checkpoint, tmp_path, capsys, args
):
    content = {"model": theirs["model"] | {"detector.spare": torch.ones(1)}}
    vote2cap(*command(content | ({"args": args} if args else {})))
    assert "does not use: detector.spare" in capsys.readouterr().out
    expected = weights(converted_checkpoint("v1"))
    torch.testing.assert_close(weights(tmp_path / "out.pth"), expected, rtol=0, atol=0)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_detector_needs_no_vocabulary(
    authors_checkpoint, command, converted_checkpoint, tmp_path, version
):
    content = load_from_local(authors_checkpoint(version))
    content["model"] = {k: v for k, v in content["model"].items() if not k.startswith("captioner.")}
    vote2cap(*command(content)[:3])
    detector, whole = load_model(tmp_path / "out.pth"), weights(converted_checkpoint(version))
    assert detector.caption_head is None
    assert all(each.cpu().equal(whole[name]) for name, each in detector.named_parameters())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file["model"].update({NINTH_LAYER: torch.ones(1)}), "decoder.layers.8"),
        (lambda file: file["model"].pop("detector.decoder.norm.bias"), "lacks 1 weights"),
        (lambda file: file["model"].update({FIRST_LAYER: "text"}), "not a whole tensor"),
        (lambda file: file.update(args=Namespace(use_height=False)), "10 input channels"),
        (lambda file: file.update(state_dict=file.pop("model")), "not a checkpoint of the authors"),
    ],
)
def test_every_key_is_accounted_for(theirs, command, tmp_path, spoil, cause):
    spoil(theirs)
    message = refusal(*command(theirs))
    assert "in.pth: " in message
    assert cause in message
    assert not (tmp_path / "out.pth").exists()


def test_a_captioner_needs_its_own_vocabulary(theirs, command, tmp_path):
    arguments = command(theirs)[:3]
    assert "--vocabulary FILE" in refusal(*arguments)
    write_vocabulary(tmp_path / "words.json", Vocabulary())
    assert "words.json has 4" in refusal(*arguments, "--vocabulary", tmp_path / "words.json")
    assert "in place" in refusal(*arguments[:2], arguments[1])
