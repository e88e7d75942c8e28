"""The words that a captioner can say."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

PAD, UNK, SOS, EOS = range(4)
SPECIAL_WORDS = ("pad_", "unk", "sos", "eos")

Sentence = Sequence[str]  # its words


class Vocabulary:
    """Words in id order, starting with `SPECIAL_WORDS`."""

    def __init__(self, words: Sequence[str] = SPECIAL_WORDS) -> None:
        self.words = tuple(words)
        self.ids = {word: index for index, word in enumerate(self.words)}
        if self.words[: len(SPECIAL_WORDS)] != SPECIAL_WORDS:
            raise ValueError(f"a vocabulary must start with {', '.join(SPECIAL_WORDS)}")
        if len(self.ids) != len(self.words):
            raise ValueError("a vocabulary must not repeat a word")

    @classmethod
    def from_descriptions(cls, descriptions: Iterable[Sentence]) -> "Vocabulary":
        """Every word that is not blank, by falling frequency."""
        counts = Counter(word for tokens in descriptions for word in tokens if word.strip())
        words = sorted(counts.keys() - set(SPECIAL_WORDS), key=lambda word: (-counts[word], word))
        return cls([*SPECIAL_WORDS, *words])

    def extended(self, words: Iterable[str]) -> "Vocabulary":
        """With those of `words` that it lacks at its end, so that no id changes."""
        return Vocabulary([*dict.fromkeys([*self.words, *words])])

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, tokens: Sentence) -> list[int]:
        return [self.ids.get(token, UNK) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The words before the first `eos`."""
        return [self.words[index] for index in takewhile(lambda index: index != EOS, ids)]
