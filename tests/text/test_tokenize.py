from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.text.tokenize import tokenize


def test_each_character_outside_letters_and_digits_stands_alone():
    expected = ["it", "’", "s", "the", "2nd", "caf", "é", "-", "chair", ".", "."]
    assert tokenize("It’s  the 2nd\tCafé-chair..") == expected


def test_an_accent_is_one_token_however_it_was_typed():
    assert tokenize("cafe\u0301") == tokenize("caf\u00e9")


@given(st.text(st.characters(codec="latin-1")))
def test_only_white_space_is_lost(sentence):
    assert "".join(tokenize(sentence)) == "".join(sentence.lower().split())
