import io
from pathlib import Path

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, features

from vote2cap_detr.visualization import fonts, lettering
from vote2cap_detr.visualization.lettering import INK, WHITE, Pen
from vote2cap_detr.visualization.scene import as_prose

PEN = Pen(20)
UNASSIGNED = "\u0378"


@pytest.fixture(autouse=True, scope="module")
def no_system_fonts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fonts, "_system_faces", list)
        fonts.face_for.cache_clear()
        yield
    fonts.face_for.cache_clear()


@pytest.fixture
def said(monkeypatch):
    messages = []
    monkeypatch.setattr(lettering, "print_log", lambda message, *_: messages.append(message))
    lettering._say_once.cache_clear()
    return messages


def ink(text, pen=PEN):
    image = Image.new("RGB", (500, 40), WHITE)
    pen.write(image, (5, 28), text, INK)
    return np.asarray(image.convert("L")) < 200


@pytest.mark.parametrize("pen", [PEN, Pen(20, bold=True)])
@pytest.mark.parametrize(
    "letters", ["üßéàœ", "стулё", "καρέ", "办公椅櫃。", "いすテー働", "의자", "$^{"]
)
def test_each_letter_has_a_glyph_of_its_own(pen, letters, said):
    shapes = {ink(letter, pen).tobytes() for letter in letters}
    assert said == []
    assert len(shapes - {ink(" ", pen).tobytes(), ink(UNASSIGNED, pen).tobytes()}) == len(letters)


def test_a_mixed_line_is_as_wide_as_it_was_measured():
    text = "tür 白色的门 дверь"
    assert np.flatnonzero(ink(text).any(axis=0))[-1] == pytest.approx(5 + PEN.width(text), abs=3)


def test_missing_letters_are_reported_once(said):
    for text in "क", "ก":
        ink(text)
    assert len(said) == 1
    assert "HTML page" in said[0]


def test_a_system_font_fills_a_gap_and_a_damaged_one_is_passed_over(monkeypatch, tmp_path, said):
    (tmp_path / "bad.ttf").write_bytes(b"no font")
    stix = Path(fonts.REGULAR.path).with_name("STIXGeneral.ttf")
    system = [fonts.Face(str(tmp_path / "bad.ttf")), fonts.Face(str(stix))]
    monkeypatch.setattr(fonts, "_system_faces", lambda: system)
    letter = ink("\N{MATHEMATICAL FRAKTUR CAPITAL A}")
    assert said == []
    assert (letter != ink(UNASSIGNED)).any()


@pytest.mark.skipif(not features.check("raqm"), reason="Pillow finds no FriBiDi")
def test_hebrew_runs_from_right_to_left():
    first, second = "\N{HEBREW LETTER ALEF}", "\N{HEBREW LETTER LAMED}"
    np.testing.assert_array_equal(ink(first + second)[:, :15], ink(second)[:, :15])


@given(st.text("Wi. 椅。「я", max_size=120))
def test_wrapping_fits_and_loses_nothing(text):
    lines = PEN.wrap(text, 440, max_lines=200)
    assert all(PEN.width(line) <= 440 for line in lines)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_chinese_fills_its_lines_and_none_begins_with_a_stop():
    text = as_prose([*"这是一把黑色的办公椅。它在窗户旁边的木头桌子前面。"])
    assert PEN.wrap(text, 200, 9) == ["这是一把黑色的办公", "椅。它在窗户旁边的木", "头桌子前面。"]


def test_an_endless_caption_ends_in_an_ellipsis():
    lines = PEN.wrap("word " * 1000, 440, max_lines=3)
    assert len(lines) == 3
    assert lines[-1].endswith("…")
    assert PEN.width(lines[-1]) <= 440


@pytest.mark.parametrize(
    ("tokens", "prose"),
    [
        ("a bed , red .", "a bed, red."),
        ("it 's 'small' , is n't it", "it's 'small', isn't it"),
        ("上 に usb 。", "上にusb。"),
        ("검은 의자 .", "검은 의자."),
    ],
)
def test_spaces_stay_only_where_the_script_has_them(tokens, prose):
    assert as_prose(tokens.split()) == prose


def test_a_web_font_holds_only_the_letters_that_need_it():
    assert fonts.web_font("Tür, стул") is None
    assert {*map(chr, TTFont(io.BytesIO(fonts.web_font("a 椅子"))).getBestCmap())} == {*"椅子"}
