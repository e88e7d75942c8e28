"""Which font draws a character. The packaged ones come first, to look alike on every machine."""

import base64
import io
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.font_manager import findSystemFonts
from matplotlib.ft2font import FT2Font
from noto_cjk_sans_otc import FONT_PATH

_KANA = re.compile("[\u3041-\u30fa]")
_NO_CHARACTER = 0xFFFF  # only a font of placeholders, such as macOS's LastResort, has it


class Face(NamedTuple):
    path: str
    number: int = 0  # in a collection of fonts

    def has(self, character: str) -> bool:
        return ord(character) in _code_points(self.path)


_DEJAVU = Path(matplotlib.get_data_path(), "fonts", "ttf")
REGULAR, BOLD = Face(str(_DEJAVU / "DejaVuSans.ttf")), Face(str(_DEJAVU / "DejaVuSans-Bold.ttf"))
_JAPANESE, _CHINESE = Face(str(FONT_PATH), 0), Face(str(FONT_PATH), 2)


def cjk_face(text: str) -> Face:
    """Both have all characters, but Japanese shapes some in its own way."""
    return _JAPANESE if _KANA.search(text) else _CHINESE


@cache
def face_for(character: str, *preferred: Face) -> Face | None:
    """The first of `preferred`, or else of the system's fonts, that has the character."""
    found = next((face for face in preferred if face.has(character)), None)
    return found or next((face for face in _system_faces() if face.has(character)), None)


def font_rule(text: str) -> str:
    """CSS for the font `carried`: Chinese, Japanese and Korean, which a system may lack."""
    if (font := web_font(text)) is None:
        return ""
    source = f"data:font/woff;base64,{base64.b64encode(font).decode()}"
    return f"@font-face {{ font-family: carried; src: url({source}); }}"


def web_font(text: str) -> bytes | None:
    """A WOFF file with just the Chinese, Japanese and Korean of `text`, if it has any."""
    face = cjk_face(text)
    wanted = {ord(each) for each in set(text) if not REGULAR.has(each) and face.has(each)}
    if not wanted:
        return None
    from fontTools import subset, ttLib  # slow to import, and seldom needed

    file = io.BytesIO()
    with ttLib.TTFont(face.path, fontNumber=face.number, recalcTimestamp=False, lazy=True) as font:
        dropped = ["BASE", "DSIG", "GDEF", "GPOS", "GSUB", "VORG", "vhea", "vmtx"]
        subsetter = subset.Subsetter(subset.Options(drop_tables=dropped, notdef_outline=True))
        subsetter.populate(unicodes=wanted)
        subsetter.subset(font)
        font.flavor = "woff"
        font.save(file)
    return file.getvalue()


@cache
def _system_faces() -> list[Face]:
    """Plain styles first."""
    paths = sorted(
        findSystemFonts(), key=lambda path: ("Regular" not in path, "Sans" not in path, path)
    )
    return [Face(path) for path in paths]


@cache
def _code_points(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):  # one damaged font on the system must not stop a picture
        font = FT2Font(path)
        if font.scalable and not font.get_char_index(_NO_CHARACTER):
            return frozenset(font.get_charmap())
    return frozenset()
