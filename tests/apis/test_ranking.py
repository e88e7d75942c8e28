import pytest
import torch
from mmengine.structures import InstanceData

from tests.commands import refusal, vote2cap
from vote2cap_detr.apis.ranking import Search, match_probabilities
from vote2cap_detr.io.files import read_json
from vote2cap_detr.text.vocabulary import Vocabulary


def test_a_sentence_is_split_into_the_models_own_words(inferencer, monkeypatch):
    head = inferencer.model.caption_head
    monkeypatch.setattr(head, "vocabulary", Vocabulary().extended(["an", "l-shaped", "sofa", ","]))
    monkeypatch.setattr(head, "max_steps", 5)
    search = Search.of("An L-shaped, teal sofa, an", head)
    assert search.words == ("an", "l-shaped", ",", "teal", "sofa")
    assert search.ignored == ("teal", ",", "an")


def test_a_doubtful_object_needs_a_better_fit():
    objects = InstanceData(
        sentence_fits=torch.tensor([[0.2, 0.01], [0.4, 0.9]]).log(),
        scores_3d=torch.tensor([0.9, 0.15]),
    )
    expected = torch.tensor([[0.75, 1 / 16], [0.25, 15 / 16]]).double()
    torch.testing.assert_close(match_probabilities(objects), expected, atol=1e-6, rtol=0)


def test_the_command_prints_matches_and_alternatives_and_writes_them(scans, command, capsys):
    flags = ["--find", "A red chair by the window", "--find", "chair", "--num-captions", 3]
    for _ in range(2):  # an answer is printed, so nothing is skipped
        vote2cap(*command, *flags)
        printed = capsys.readouterr().out
    record = read_json(scans.with_name("out") / "a.json")
    first, second = record["rankings"]
    assert (first["ignored_words"], second["sentence"]) == (["by", "the", "window"], "chair")
    assert sorted(first["objects"]) == [*range(len(record["objects"]))]
    assert first["probabilities"] == sorted(first["probabilities"], reverse=True)
    assert sum(first["probabilities"]) == pytest.approx(1)
    best = f"{first['objects'][0] + 1:5}  {first['probabilities'][0]:6.1%}"
    assert f"ignoring by, the, window:\n{best}" in printed
    *_, third = others = record["objects"][0]["alternatives"]
    assert len(others) == 3
    assert f"{third['probability']:.2g}  {third['caption']}\n" in printed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--find", "das Fenster."], "knows none of its words"),
        (["--find", ""], "knows none of its words"),
        (["--num-captions", 21], "must lie in 0..20"),
    ],
)
def test_what_no_scan_could_answer_is_refused_once(command, flags, cause):
    assert cause in refusal(*command, *flags)
