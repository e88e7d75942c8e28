from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.text.tokenize import tokenize


def test_each_character_outside_letters_and_digits_stands_alone():
    expected = ["it", "’", "s", "the", "2nd", "caf", "é", "-", "chair", ".", "."]
    assert tokenize("It’s  the 2nd\tCafé-chair..") == expected


@given(st.text())
def test_only_white_space_is_lost(sentence):
    assert "".join(tokenize(sentence)) == "".join(sentence.lower().split())
