import pytest

from vote2cap_detr.errors import InputError
from vote2cap_detr.io.files import write_json
from vote2cap_detr.io.vocabulary import read_vocabulary

SPECIAL = {"pad_": 0, "unk": 1, "sos": 2, "eos": 3}


def test_words_come_in_the_order_of_their_ids(tmp_path):
    write_json(tmp_path / "words.json", {"word2idx": {"b": "5", "a": 4, **SPECIAL}, "idx2word": {}})
    assert read_vocabulary(tmp_path / "words.json").words == (*SPECIAL, "a", "b")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "must be a JSON object"),
        ({}, "word2idx is missing"),
        ({"word2idx": {**SPECIAL, "a": None}}, "word2idx.a: should be a valid integer"),
        ({"word2idx": {**SPECIAL, "a": 3}}, "without gaps"),
        ({"word2idx": {**SPECIAL, "a": 5}}, "without gaps"),
        ({"word2idx": {"a": 0}}, "must start with pad_"),
    ],
)
def test_a_faulty_vocabulary_is_named_with_the_cause(content, cause, tmp_path):
    write_json(tmp_path / "words.json", content)
    with pytest.raises(InputError, match=f"words.json: .*{cause}"):
        read_vocabulary(tmp_path / "words.json")
