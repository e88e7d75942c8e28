"""Splitting a sentence into the tokens that a captioner learns."""

import re
import unicodedata
from functools import cache

_NR3D_TOKEN = re.compile(r"[a-z0-9]+|\S")
_SCANREFER_TOKEN = re.compile(
    r"""
    \w+(?=n['’]t\b) | n['’]t\b | can(?=not\b) | ['’](?:s|re|ll|m|d|ve)\b | o'clock
    | \d+(?:[.,/]\d+|-[a-z]+)+ | (?<!\S)[a-z]\.(?!\S) | \w+ | \S
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(r"w[wmj]*|[am]m*")  # over the characters' roles
_JOINERS = "\u200c\u200d"  # part of a word's spelling in Persian and in Indian scripts
_INVISIBLE = re.compile("[\u00ad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_UNSPACED_SCRIPTS = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "BOPOMOFO"),
    *("THAI", "LAO", "KHMER", "MYANMAR"),
)


def tokenize(sentence: str) -> list[str]:
    """Lower-case words of any script, and every other visible character on its own.

    Scripts that put no spaces between words, such as Chinese, are split by character.
    """
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", sentence).lower())
    roles = "".join(map(_role, text))
    return [text[match.start() : match.end()] for match in _TOKEN.finditer(roles)]


def tokenize_nr3d(sentence: str) -> list[str]:
    """Lower-case runs of a-z and 0-9, and every other visible character on its own.

    This is the rule that the released Nr3D weights were trained with.
    """
    return _NR3D_TOKEN.findall(unicodedata.normalize("NFC", sentence).lower())


def tokenize_scanrefer(sentence: str) -> list[str]:
    """As ScanRefer's `token` lists were split: `it 's`, `is n't`, `l - shaped`, `2-door`, `3/4`."""
    return _SCANREFER_TOKEN.findall(unicodedata.normalize("NFC", sentence).lower())


@cache
def _role(character: str) -> str:
    """`w` in a word, `a` alone, `m` a mark on the one before, `j` a joiner, or a space."""
    category = unicodedata.category(character)
    if character in _JOINERS:
        return "j"
    if character.isspace() or character == "\u200b":
        return " "
    if category.startswith("M"):
        return "m"
    if category.startswith("L") or category == "Nd":
        return "a" if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS) else "w"
    return "a"
