"""Splitting a sentence into the tokens that a captioner learns."""

import re
import unicodedata

_TOKEN = re.compile(r"[a-z0-9]+|\S")


def tokenize(sentence: str) -> list[str]:
    """Lower-case runs of a-z and 0-9, and every other visible character on its own.

    This is the rule that the released Nr3D weights were trained with.
    """
    return _TOKEN.findall(unicodedata.normalize("NFC", sentence).lower())
