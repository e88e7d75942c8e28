"""Captions that are written as prose, split into tokens as their references are."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from ..text.tokenize import tokenize, tokenize_nr3d, tokenize_scanrefer
from ..text.vocabulary import Sentence

_RULES = {"scanrefer": tokenize_scanrefer, "nr3d": tokenize_nr3d}
_PLACEHOLDER = re.compile(r"<\w+>|\[\w+]|pad_")  # such as another method's <unk>
_MIN_AGREEMENT = 0.95


def caption_tokenizer(source: str, references: Iterable[Sentence]) -> Callable[[str], str]:
    """A function from a caption to its tokens, one space apart. Tokens stay as they are."""
    rule = _RULES.get(source, tokenize)
    known = Counter(" ".join(token for sentence in references for token in sentence).split())
    agreeing = sum(count for token, count in known.items() if rule(token) == [token])
    rule_holds = agreeing >= _MIN_AGREEMENT * known.total()  # else the user brought other tokens

    def split(piece: str) -> list[str]:
        return [piece] if piece in known or _PLACEHOLDER.fullmatch(piece) else rule(piece)

    def as_tokens(caption: str) -> str:
        if not rule_holds or (caption.endswith(" .") and caption.islower()):
            return caption
        return " ".join(token for piece in caption.split() for token in split(piece))

    return as_tokens
