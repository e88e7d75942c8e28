"""Measuring, wrapping and drawing text in any script. Lengths are in pixels."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from mmengine.logging import print_log
from PIL import Image, ImageDraw, ImageFont, features

from .fonts import BOLD, REGULAR, Face, cjk_face, face_for

Color = tuple[int, int, int]
INK, FAINT_INK, WHITE = (28, 33, 40), (106, 115, 125), (255, 255, 255)

# Chinese and Japanese, with their punctuation. They need no space to end a word or a line.
UNSPACED = "\u2e80-\u30ff\u31f0-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff"
_OPENING = "\u3008\u300a\u300c\u300e\u3010\uff08"
_CLOSING = ".,\u3001\u3002\u3009\u300b\u300d\u300f\u3011\u30fc\uff01\uff09\uff0c\uff1a\uff1b\uff1f"
_UNBROKEN = re.compile(f" ?[{_OPENING}]*(?:[{UNSPACED}]|[^ {UNSPACED}]+)[{_CLOSING}]*")
_RIGHT_TO_LEFT = {"R", "AL"}

_NO_GLYPH = (
    "No font here has some letters of the captions or class names, so pictures show boxes for "
    "them. Install a font for their script, or open the HTML page on a computer that has one."
)
_NO_SHAPING = (
    "Pictures cannot join and order the letters of scripts such as Arabic or Hindi here. "
    "Read them on the HTML page, or install the system library FriBiDi."
)


@dataclass(frozen=True)
class Pen:
    size: int
    bold: bool = False

    def width(self, text: str) -> float:
        return sum(font.getlength(run) for run, font in self._runs(text))

    def write(self, image: Image.Image, start: Sequence[float], text: str, color: Color) -> None:
        """`start` is the left end of the baseline."""
        left, baseline = start
        for run, font in self._runs(text):
            ImageDraw.Draw(image).text((left, baseline), run, color, font, anchor="ls")
            left += font.getlength(run)

    def write_centred(
        self, image: Image.Image, centre: Sequence[float], text: str, color: Color
    ) -> None:
        """For digits and Latin letters."""
        font = _font(BOLD if self.bold else REGULAR, self.size, shaped=False)
        ImageDraw.Draw(image).text((centre[0], centre[1]), text, color, font, anchor="mm")

    def wrap(self, text: str, width: float, max_lines: int) -> list[str]:
        """Lines no wider than `width`. Text past `max_lines` becomes an ellipsis."""
        lines: list[str] = []
        for piece in self._pieces(text, width):
            if lines and self.width(lines[-1] + piece) <= width:
                lines[-1] += piece
            elif len(lines) < max_lines:
                lines.append(piece.lstrip())
            else:
                while lines[-1] and self.width(f"{lines[-1]} …") > width:
                    lines[-1] = lines[-1][:-1]
                lines[-1] += " …"
                break
        return lines

    def _pieces(self, text: str, width: float) -> Iterator[str]:
        """What a line may end after: words, or the letters of one that fits on no line."""
        for word in _UNBROKEN.findall(" ".join(unicodedata.normalize("NFC", text).split())):
            yield from [word] if self.width(word) <= width else word

    def _runs(self, text: str) -> list[tuple[str, ImageFont.FreeTypeFont]]:
        """Stretches of one font each, from left to right."""
        first = BOLD if self.bold else REGULAR
        if text.isascii():
            return [(text, _font(first, self.size, shaped=False))]
        runs: list[tuple[str, Face]] = []
        preferred = first, REGULAR, cjk_face(text)
        for character in text:
            # Spaces, signs and accents stay in the font of their word.
            stays = runs and not character.isalpha() and runs[-1][1].has(character)
            face = runs[-1][1] if stays else face_for(character, *preferred)
            if face is None:
                _say_once(_NO_GLYPH)
                face = first
            if runs and runs[-1][1] == face:
                runs[-1] = runs[-1][0] + character, face
            else:
                runs.append((character, face))
        directions = [unicodedata.bidirectional(each) for each in text if each.isalpha()]
        if directions and directions[0] in _RIGHT_TO_LEFT:
            runs.reverse()
        return [(run, _font(face, self.size, _needs_shaping(run))) for run, face in runs]


def _needs_shaping(text: str) -> bool:
    return any(
        unicodedata.bidirectional(each) in _RIGHT_TO_LEFT or unicodedata.category(each)[0] == "M"
        for each in text
    )


@cache
def _font(face: Face, size: int, shaped: bool) -> ImageFont.FreeTypeFont:
    if shaped and not features.check("raqm"):
        _say_once(_NO_SHAPING)
        shaped = False
    layout = ImageFont.Layout.RAQM if shaped else ImageFont.Layout.BASIC
    return ImageFont.truetype(face.path, size, face.number, layout_engine=layout)


@cache
def _say_once(message: str) -> None:
    print_log(message, "current", logging.WARNING)
