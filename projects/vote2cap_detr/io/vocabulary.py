"""Vocabulary files, in the authors' format: JSON with a `word2idx` table."""

from pathlib import Path

from ..errors import InputError
from ..text.vocabulary import Vocabulary
from .files import read_json, write_json


def read_vocabulary(path: str | Path) -> Vocabulary:
    content = read_json(path)
    try:
        words = {int(index): word for word, index in content["word2idx"].items()}
        return Vocabulary([words[index] for index in range(len(content["word2idx"]))])
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path}: needs a `word2idx` table that numbers words from 0.") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from error


def write_vocabulary(path: str | Path, vocabulary: Vocabulary) -> None:
    write_json(path, {"word2idx": vocabulary.ids})
