"""torch 2.16 loads safely only from archives, but ScanRefer's ENet, for one, predates them.

A file from before torch 1.6 is five pickles in a row, and then the bytes of its storages. It is
packed into an archive here, without unpickling anything.
"""

import pickle
import pickletools
import struct
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple
from zipfile import ZipFile

from torch.serialization import MAGIC_NUMBER, StorageType

_MAGIC = pickle.dumps(MAGIC_NUMBER, protocol=2)


class _Step(NamedTuple):
    opcode: str
    value: Any  # if it is a constant
    position: int


def as_archive(file: BinaryIO) -> BytesIO:
    file.seek(0)
    if file.read(len(_MAGIC)) != _MAGIC:
        raise pickle.UnpicklingError("torch did not write it")
    stream = BytesIO(file.read())
    _version, _system, content, keys = (_read_pickle(stream) for _ in range(4))
    pickled, item_sizes = _with_archive_ids(content, stream.getvalue())
    with ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr("archive/version", "3")
        archive.writestr("archive/data.pkl", pickled)
        for key in (step.value for step in keys if isinstance(step.value, str)):
            size = struct.unpack("<Q", stream.read(8))[0] * item_sizes.pop(key)
            if len(data := stream.read(size)) < size:
                raise EOFError
            archive.writestr(f"archive/data/{key}", data)
    packed.seek(0)
    return packed


def _read_pickle(stream: BinaryIO) -> list[_Step]:
    """Its steps, where one that recalls an earlier value is given that value."""
    steps: list[_Step] = []
    memo = {}
    for opcode, argument, position in pickletools.genops(stream):
        if opcode.name.endswith("PUT"):
            memo[argument] = steps[-1].value
        else:
            value = memo[argument] if opcode.name.endswith("GET") else argument
            steps.append(_Step(opcode.name, value, position or 0))
    return steps


def _with_archive_ids(steps: list[_Step], stream: bytes) -> tuple[bytes, dict[str, int]]:
    """The pickle, without the `None` that ends each storage's id; and the storages' item sizes."""
    pieces, start, item_sizes = [], steps[0].position, {}
    for index, step in enumerate(steps):
        if step.opcode == "BINPERSID":
            kind, key, _device, _length, view, _tuple = steps[index - 6 : index]
            if view.opcode != "NONE":
                raise pickle.UnpicklingError("it holds a view of a storage")
            item_sizes[key.value] = StorageType(kind.value.removeprefix("torch ")).dtype.itemsize
            pieces.append(stream[start : view.position])
            start = view.position + 1
    return b"".join([*pieces, stream[start : steps[-1].position + 1]]), item_sizes
