import pytest
import torch

from tests.commands import refusal, vote2cap
from tests.small_runs import small_config
from vote2cap_detr.apis import flops, load_model, read_config


@pytest.mark.parametrize("name", ["vote2cap_pp", "vote2cap_next", "votenet"])
def test_counts_do_not_depend_on_the_scan_or_the_weights(name, tmp_path, monkeypatch):
    config = small_config(f"{name}_scanrefer", tmp_path, tmp_path)
    if "pp" in name:  # from here on a CPU skips distant keys
        config.model.encoder.num_tokens = (520, 16)
    counts = []
    for seed, room in enumerate([(1.0, 1.0, 1.0), (30.0, 20.0, 3.0)]):
        torch.manual_seed(seed)
        monkeypatch.setattr(flops, "_ROOM", room)
        counts.append(flops.count_costs(config))
    assert counts[0] == counts[1]
    assert counts[0].pop("captioner").flops >= 0  # it may do all its work caption by caption
    assert min(cost.flops for cost in counts[0].values()) > 0


def test_the_encoder_and_the_words_as_worked_by_hand(tiny_checkpoint):
    config, model = read_config("vote2cap_quickstart"), load_model(tiny_checkpoint)
    words = len(model.caption_head.vocabulary)
    costs, more = flops.count_costs(config, words), flops.count_costs(config, words + 1)
    assert sum(x.parameters for x in costs.values()) == sum(x.numel() for x in model.parameters())

    pooling = 160 * 16 * (10 * 32 + 32 * 64) + 128 * 4 * 67 * 64
    layers = sum(tokens * 6 * 64**2 + 2 * tokens**2 * 64 for tokens in (160, 128))
    assert costs["encoder"].flops == 2 * (pooling + layers)
    logits = 1 + 19 * 5  # the first word's, then each beam's at each later step
    assert more["each caption"].flops - costs["each caption"].flops == 2 * 64 * logits


def test_the_command_takes_a_detector_and_checks_the_words(capsys):
    vote2cap("get-flops", "vote2cap_quickstart", "--cfg-options", "model.caption_head=None")
    printed = capsys.readouterr().out
    assert "one scan" in printed
    assert "caption" not in printed
    assert "--words must lie in" in refusal("get-flops", "vote2cap_quickstart", "--words", 0)
