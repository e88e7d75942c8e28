"""The arrays of one part of a glTF mesh, stored plainly or compressed by Draco."""

import numpy as np

from ....errors import InputError
from ..draco import decode_draco
from ..meshes import NO_FACES, fans
from .asset import Asset, Json

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6  # the modes between are lines


def is_surface(primitive: Json) -> bool:
    mode = primitive.get("mode", _TRIANGLES)
    return mode in (_POINTS, _TRIANGLES, _STRIP, _FAN) and "POSITION" in primitive["attributes"]


class Primitive:
    def __init__(self, asset: Asset, json: Json) -> None:
        self.asset, self.json = asset, json
        self._decoded: dict[str, np.ndarray] = {}
        self._indices = None
        self.mode = json.get("mode", _TRIANGLES)
        draco = json.get("extensions", {}).get("KHR_draco_mesh_compression")
        if draco and "bufferView" not in self._accessor("POSITION"):
            geometry, faces = decode_draco(bytes(asset.view(draco["bufferView"])))
            for name, number in draco["attributes"].items():
                self._decoded[name] = geometry.get_attribute_by_unique_id(number)["data"]
            if len(faces):
                self._indices, self.mode = faces.ravel(), _TRIANGLES
        elif "indices" in json:
            self._indices = asset.array(json["indices"])[:, 0].astype(np.int64)
        self._count = len(self._array("POSITION"))

    def stored(self, name: str) -> np.ndarray | None:
        """[V, width] in the file's own type, if the part has this attribute."""
        if name not in self.json["attributes"]:
            return None
        values = self._array(name)
        if len(values) != self._count:
            raise InputError(f"it has {len(values):,} {name} for {self._count:,} vertices.")
        return (
            values[self._indices] if self.mode == _POINTS and self._indices is not None else values
        )

    def values(self, name: str) -> np.ndarray | None:
        """As `stored`, with normalised integers brought to -1..1."""
        values = self.stored(name)
        if values is None or values.dtype.kind == "f" or not self._accessor(name).get("normalized"):
            return values
        return np.maximum(values / np.iinfo(values.dtype).max, -1)

    def faces(self) -> np.ndarray:
        if self.mode == _POINTS:
            return NO_FACES
        corners = np.arange(self._count) if self._indices is None else self._indices
        if self.mode == _FAN:
            return fans(corners, np.array([len(corners)]))
        if self.mode == _STRIP:
            faces = np.stack([corners[:-2], corners[1:-1], corners[2:]], axis=1)
            faces[1::2] = faces[1::2, ::-1]
            return faces
        return corners.reshape(-1, 3)

    def _accessor(self, name: str) -> Json:
        return self.asset.json["accessors"][self.json["attributes"][name]]

    def _array(self, name: str) -> np.ndarray:
        if name in self._decoded:
            return self._decoded[name]
        return self.asset.array(self.json["attributes"][name])
