"""A glTF file's JSON, and the bytes and arrays that it points to."""

from base64 import b64decode
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ....errors import InputError
from ..limits import MAX_MESH_GIB, check_claim, check_file_size, check_point_count
from ..links import find_link, gltf_document

Json = dict[str, Any]

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}


class Asset:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.json, self._own_buffer_at = gltf_document(path)
        self._buffers: dict[int, memoryview] = {}

    def linked(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return b64decode(uri.partition(",")[2])
        file = find_link(self.path, unquote(uri))
        check_file_size(file, MAX_MESH_GIB)
        return file.read_bytes()

    def view(self, index: int) -> memoryview:
        view = self.json["bufferViews"][index]
        buffer, start = self._buffer(view["buffer"]), view.get("byteOffset", 0)
        check_claim(start + view["byteLength"], len(buffer))
        return buffer[start : start + view["byteLength"]]

    def array(self, index: int) -> np.ndarray:
        """[count, width], in the stored type."""
        accessor = self.json["accessors"][index]
        code, count, width = accessor["componentType"], accessor["count"], _WIDTHS[accessor["type"]]
        if "bufferView" in accessor:
            values = self._rows(accessor, code, count, width)
        else:
            check_point_count(count)
            values = np.zeros((count, width), _TYPES[code])
        if sparse := accessor.get("sparse"):
            rows = self._rows(
                sparse["indices"], sparse["indices"]["componentType"], sparse["count"]
            )
            values = values.copy()
            values[rows[:, 0]] = self._rows(sparse["values"], code, sparse["count"], width)
        return values

    def _rows(self, place: Json, code: int, count: int, width: int = 1) -> np.ndarray:
        dtype, start = np.dtype(_TYPES[code]), place.get("byteOffset", 0)
        view, row_bytes = self.view(place["bufferView"]), width * dtype.itemsize
        stride = self.json["bufferViews"][place["bufferView"]].get("byteStride") or row_bytes
        check_claim(start + (count - 1) * max(stride, row_bytes) + row_bytes, len(view))
        return np.ndarray((count, width), dtype, view, start, (stride, dtype.itemsize))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            if uri := self.json["buffers"][index].get("uri"):
                self._buffers[index] = memoryview(self.linked(uri))
            elif self._own_buffer_at is None:
                raise InputError("it does not say in which file its buffer is.")
            else:
                self._buffers[index] = memoryview(self.path.read_bytes())[self._own_buffer_at :]
        return self._buffers[index]
