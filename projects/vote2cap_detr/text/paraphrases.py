"""The part of METEOR's paraphrase table that some sentences can use.

METEOR is slow to load all 5 million pairs, and a data set's words make about a tenth of them.
"""

import gzip
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..ops.cpu.jit import cpu_kernel

_CHUNK = 1 << 20  # bytes
_SLOTS = 1 << 22  # words that share one only keep a pair too many
_A, _Z, _NEWLINE = b"az\n"


def letter_runs(sentences: Iterable[str]) -> set[str]:
    """The runs of a-z that the sentences may hold once METEOR has normalised them.

    It lowers their case, splits them between other characters, and drops the dots of "u.s.".
    """
    text = " ".join({*" ".join({*sentences}).split()}).lower()
    return {*re.findall("[a-z]+", f"{text} {re.sub(r'(?<![.])[.](?![.])', '', text)}")}


def write_usable_pairs(table: Path, runs: Iterable[str], out_file: Path) -> None:
    """Copy, in their order, the pairs of phrases that have no other `letter_runs` than these."""
    known = _mark(np.frombuffer(f" {' '.join(runs)} ".encode(), np.uint8))
    inflater, rest = zlib.decompressobj(16 + zlib.MAX_WBITS), b""
    with table.open("rb") as source, gzip.open(out_file, "wb", compresslevel=0) as target:
        while chunk := source.read(_CHUNK):
            text = rest + inflater.decompress(chunk)
            kept, used = _filter(np.frombuffer(text, np.uint8), known)
            target.write(kept.tobytes())
            rest = text[used:]


@cpu_kernel
def _extend(slot: int, letter: int) -> int:
    """The slot of a run with one more letter. No run is slot 0."""
    return (slot * 131 + letter) & (_SLOTS - 1)


@cpu_kernel
def _mark(text: np.ndarray) -> np.ndarray:
    known, slot = np.zeros(_SLOTS, np.bool_), 0
    for byte in text:
        if _A <= byte <= _Z:
            slot = _extend(slot, byte)
        else:
            known[slot], slot = True, 0
    return known


@cpu_kernel
def _filter(text: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, int]:
    """The usable entries, and where the last whole one ends. Each is a number and two phrases."""
    kept, size = np.empty_like(text), 0
    start, line, slot, usable = 0, 0, 0, True
    for end in range(len(text)):
        byte = text[end]
        if line and usable:
            if _A <= byte <= _Z:
                slot = _extend(slot, byte)
            else:
                usable, slot = known[slot], 0
        if byte == _NEWLINE and (line := line + 1) == 3:
            for place in range(start, end + 1 if usable else start):
                kept[size] = text[place]
                size += 1
            start, line, usable = end + 1, 0, True
    return kept[:size], start
