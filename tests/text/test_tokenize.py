import pytest
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.text.tokenize import tokenize, tokenize_nr3d


def test_nr3d_sets_apart_each_character_outside_ascii_letters_and_digits():
    expected = ["it", "’", "s", "the", "2nd", "caf", "é", "-", "chair", ".", "."]
    assert tokenize_nr3d("It’s  the 2nd\tCafé-chair..") == expected


@pytest.mark.parametrize(
    ("sentence", "tokens"),
    [
        ("Ein großer Büro\u00adstuhl, neben der Tür.", "ein großer bürostuhl , neben der tür ."),
        ("L’étagère", "l ’ étagère"),
        ("Жёлтый стол", "жёлтый стол"),
        ("खिड़की के पास कुर्सी।", "खिड़की के पास कुर्सी ।"),
        ("صندلی\u200cها", "صندلی\u200cها"),
        ("빨간 의자", "빨간 의자"),
        ("红色的IKEA椅子。", "红 色 的 ikea 椅 子 。"),
        ("赤いテーブル2台", "赤 い テ ー ブ ル 2 台"),
        ("เก้าอี้", "เ ก้ า อี้"),
    ],
)
def test_words_stay_whole_in_any_language(sentence, tokens):
    assert tokenize(sentence) == tokens.split()


@given(st.text(st.characters(codec="ascii")))
def test_the_rules_agree_on_ascii(sentence):
    assert tokenize(sentence) == tokenize_nr3d(sentence)


def test_an_accent_is_one_token_however_it_was_typed():
    assert tokenize("cafe\u0301") == tokenize("caf\u00e9")


@given(st.text(st.characters(codec="latin-1", exclude_characters="\u00ad")))
def test_only_white_space_is_lost(sentence):
    assert "".join(tokenize(sentence)) == "".join(sentence.lower().split())
