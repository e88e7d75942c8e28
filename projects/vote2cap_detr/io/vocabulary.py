"""Vocabulary files, in the authors' format: JSON with a `word2idx` table."""

from pathlib import Path
from typing import TypedDict

from ..errors import InputError
from ..text.vocabulary import Vocabulary
from .files import read_json, write_json
from .validation import validate


class _File(TypedDict):
    word2idx: dict[str, int]


def read_vocabulary(path: str | Path) -> Vocabulary:
    ids = validate(read_json(path), _File, path)["word2idx"]
    if sorted(ids.values()) != list(range(len(ids))):
        raise InputError(f"{path}: `word2idx` must number its words from 0, without gaps.")
    try:
        return Vocabulary(sorted(ids, key=ids.__getitem__))
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from error


def write_vocabulary(path: str | Path, vocabulary: Vocabulary) -> None:
    write_json(path, {"word2idx": vocabulary.ids})
