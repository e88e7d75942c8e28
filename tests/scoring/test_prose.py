import pytest

from vote2cap_detr.io.files import read_json
from vote2cap_detr.io.vocabulary import read_vocabulary
from vote2cap_detr.scoring.prose import caption_tokenizer

REFERENCES = [["it", "is", "a", "chair", "."] * 10, ["monitor(from"]]
PROSE = "It's an L-shaped, 2-door Tür; it isn't red."


@pytest.mark.parametrize(
    ("source", "tokens"),
    [
        ("scanrefer", "it 's an l - shaped , 2-door tür ; it is n't red ."),
        ("nr3d", "it ' s an l - shaped , 2 - door t ü r ; it isn ' t red ."),
        ("custom", "it ' s an l - shaped , 2 - door tür ; it isn ' t red ."),
    ],
)
def test_each_source_has_its_rule_which_keeps_its_own_tokens(source, tokens):
    as_tokens = caption_tokenizer(source, REFERENCES)
    assert as_tokens(PROSE) == tokens
    assert as_tokens(tokens[:-2]) == tokens[:-2]


@pytest.mark.parametrize("caption", ["", "a <unk> pad_ [UNK]", "a monitor(from", "a t-shirt ."])
def test_tokens_of_other_vocabularies_stay(caption):
    assert caption_tokenizer("scanrefer", REFERENCES)(caption) == caption


def test_references_that_follow_no_rule_leave_captions_alone():
    assert caption_tokenizer("scanrefer", [["A", "chair."]])("A sofa.") == "A sofa."


def test_real_descriptions_get_their_tokens_and_real_tokens_stay(shared):
    as_tokens = caption_tokenizer("scanrefer", REFERENCES)
    for record in read_json(shared / "data/text/ScanRefer_filtered_sampled50.json"):
        assert as_tokens(record["description"]).split() == " ".join(record["token"]).split()
    words = " ".join(read_vocabulary(shared / "data/meta/ScanRefer_vocabulary.json").words)
    assert as_tokens(words) == words
