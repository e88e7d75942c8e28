"""Boxes from labelCloud's folder of labels: one JSON file for each scan."""

import math
from itertools import combinations
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

import numpy as np
from pydantic import Field, FiniteFloat
from scipy.spatial.transform import Rotation

from ....errors import InputError
from ....io.files import read_json
from ....io.validation import validate
from .boxes import DrawnBox, Triple
from .labels import AngleUnit, Classes, Labels

SETTINGS = "_classes.json"

_IN_DEGREES = {"centroid_abs": True, "centroid_rel": False}
_Length = Annotated[FiniteFloat, Field(gt=0)]
_Corner = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class _Vector(TypedDict):
    x: FiniteFloat
    y: FiniteFloat
    z: FiniteFloat


class _Dimensions(TypedDict):
    length: _Length
    width: _Length
    height: _Length


class _ByCentroid(TypedDict):
    name: str
    centroid: _Vector
    dimensions: _Dimensions
    rotations: _Vector


class _ByVertices(TypedDict):
    name: str
    vertices: Annotated[list[_Corner], Field(min_length=8, max_length=8)]


class _File(TypedDict):
    objects: list[dict]


class _Class(TypedDict):
    name: str


class _Settings(TypedDict):
    classes: NotRequired[list[_Class]]
    format: NotRequired[str]


def read_classes(folder: Path) -> Classes:
    return Classes(
        [each["name"] for each in _settings(folder).get("classes", [])], folder / SETTINGS
    )


def read_label_cloud(folder: Path, classes: Classes) -> Labels:
    """An object's id is its position in its file."""
    files = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    labels = [path for path in files if path.suffix.lower() == ".json" and path.name != SETTINGS]
    if not labels:
        texts = any(path.suffix.lower() == ".txt" for path in files)
        raise InputError(
            f"{folder}: holds no JSON labels{', and KITTI text is not read' if texts else ''}. "
            "Save them from labelCloud as centroid_abs, centroid_rel or vertices."
        )
    boxes = {path.stem: _read_file(path, classes) for path in labels}
    angles = [angle for each in boxes.values() for box in each for angle in box.angles]
    advice = f'Set "format" in {folder / SETTINGS} to centroid_abs (degrees) or centroid_rel'
    return Labels(folder, boxes, _angle_unit(folder, angles), advice, lists_empty_scans=True)


def _settings(folder: Path) -> _Settings:
    path = folder / SETTINGS
    return validate(read_json(path), _Settings, path) if path.is_file() else _Settings()


def _angle_unit(folder: Path, angles: list[float]) -> AngleUnit:
    """The files do not say, but `centroid_abs` has 0 to 360, and `centroid_rel` -π to π."""
    if max(map(abs, angles), default=0) > 1.01 * math.pi:
        return AngleUnit(degrees=True)
    if min(angles, default=0) < 0:
        return AngleUnit(degrees=False)
    degrees = _IN_DEGREES.get(_settings(folder).get("format", ""))
    return AngleUnit.guess(angles) if degrees is None else AngleUnit(degrees)


def _read_file(path: Path, classes: Classes) -> list[DrawnBox]:
    objects = validate(read_json(path), _File, path)["objects"]
    return [_box(n, item, classes, f"{path}, object {n}") for n, item in enumerate(objects)]


def _box(number: int, unchecked: dict, classes: Classes, place: str) -> DrawnBox:
    if "vertices" in unchecked:
        outline = validate(unchecked, _ByVertices, place)
        corners = np.array(outline["vertices"])
        turn = _orientation(corners)
        low, high = (bound(turn.inv().apply(corners), axis=0) for bound in (np.min, np.max))
        if not (low < high).all():
            raise InputError(f"{place}: its vertices enclose no space.")
        return DrawnBox(
            number,
            classes.label(outline["name"], place),
            centre=tuple(turn.apply((low + high) / 2).tolist()),
            size=tuple((high - low).tolist()),
            radians=tuple(turn.as_euler("xyz", suppress_warnings=True).tolist()),
        )
    item = validate(unchecked, _ByCentroid, place)
    sides = item["dimensions"]
    return DrawnBox(
        number,
        classes.label(item["name"], place),
        centre=_triple(item["centroid"]),
        size=(sides["length"], sides["width"], sides["height"]),
        angles=_triple(item["rotations"]),
    )


def _orientation(corners: np.ndarray) -> Rotation:
    """Of the box with these corners [8, 3], in any order. Unturned if they make no box."""
    spokes = corners[1:] - corners[0]
    spokes = spokes[spokes.any(axis=1)]
    triples = combinations(spokes / np.linalg.norm(spokes, axis=1, keepdims=True), 3)
    axes = max(map(np.array, triples), key=lambda x: abs(np.linalg.det(x)), default=np.eye(3))
    if not np.allclose(axes @ axes.T, np.eye(3), atol=0.01):
        return Rotation.identity()
    return Rotation.from_matrix(axes.T * np.sign(np.linalg.det(axes)))


def _triple(vector: _Vector) -> Triple:
    return vector["x"], vector["y"], vector["z"]
