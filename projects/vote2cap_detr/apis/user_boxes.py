"""Boxes that a user wants captioned, in a scan file's own frame and units."""

import os
import zlib
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import TypedDict

import numpy as np
import torch
from mmdet3d.structures import BaseInstance3DBoxes, DepthInstance3DBoxes
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from ..datasets.converters.custom.object_table import read_object_table
from ..errors import InputError
from ..io.files import PathLike, read_json
from ..io.validation import validate
from ..ops.corners import CORNER_SIGNS
from ..preparation.frame import Frame, PlacedBoxes

MAX_BOXES = 10_000  # in one scan

_SHAPES = "[K, 6] (centre, size), [K, 7] (mmdet3d's bottom centre, size, yaw) or corners [K, 8, 3]"
_MAX_SKEW = 0.02  # of corners from a box's, as a share of its longest edge


@dataclass(frozen=True)
class UserBoxes:
    source: str  # for messages
    centres: np.ndarray  # [K, 3]
    edges: np.ndarray  # [K, 3, 3], an edge in each column
    yaws: np.ndarray  # [K]: a further turn about the axis that proves to be up, in radians
    scan_ids: np.ndarray | None = None  # [K], if they say which scan each is in

    @property
    def checksum(self) -> int:
        return zlib.crc32(np.concatenate([self.centres, self.edges, self.yaws], None).tobytes())

    def check_shared_by(self, num_scans: int) -> None:
        if num_scans > 1 and self.scan_ids is None:
            raise InputError(
                f"{self.source}: it does not say which of the {num_scans} scans a box is in. "
                "Give one scan at a time, or a table with a scan_id column."
            )

    def of_scan(self, name: str | None) -> "UserBoxes":
        """An array has no name, so it takes only boxes that are all of one scan."""
        rows = np.arange(len(self.centres))
        if self.scan_ids is not None and (name is not None or len(set(self.scan_ids)) > 1):
            rows = rows[self.scan_ids == name]
            for other in set(self.scan_ids.tolist()) - {name}:
                if name and other.casefold().rstrip(".") == name.casefold():
                    raise InputError(f"{self.source}: write the scan_id {other!r} as {name!r}.")
            if not len(rows):
                raise InputError(f"{self.source}: no row has the scan_id {name or 'of an array'}.")
        if len(rows) > MAX_BOXES:
            raise InputError(f"{self.source}: {len(rows):,} boxes, but at most {MAX_BOXES:,} fit.")
        return UserBoxes(self.source, self.centres[rows], self.edges[rows], self.yaws[rows])

    def placed(self, frame: Frame) -> PlacedBoxes:
        """The very boxes, as a result states them."""
        edges = self._edges(frame)
        upright = frame.rotation.T @ _nearest_to_axes(frame.rotation @ edges)
        corners = self.centres[:, None] + CORNER_SIGNS @ upright.swapaxes(1, 2) / 2
        return PlacedBoxes(self.centres, np.linalg.norm(_nearest_to_axes(edges), axis=1), corners)

    def to_model(self, frame: Frame) -> DepthInstance3DBoxes:
        """They keep their yaw. A tilted one becomes the upright box around it."""
        edges = _nearest_to_axes(frame.rotation @ self._edges(frame))
        yaws = np.arctan2(edges[:, 1, 0], edges[:, 0, 0])
        sizes = np.abs(_turns(-yaws, [0, 0, 1]) @ edges).sum(axis=2)
        centres = (self.centres - frame.origin) @ frame.rotation.T
        rows = np.c_[frame.scale * centres, frame.scale * sizes, yaws]
        return DepthInstance3DBoxes(torch.from_numpy(rows), origin=(0.5, 0.5, 0.5))

    def _edges(self, frame: Frame) -> np.ndarray:
        return _turns(self.yaws, frame.rotation[2]) @ self.edges


type Boxes = PathLike | ArrayLike | torch.Tensor | BaseInstance3DBoxes | UserBoxes


def read_boxes(boxes: Boxes) -> UserBoxes:
    """From an array, one of mmdet3d's structures, a table, or a captioned scan's JSON file."""
    if isinstance(boxes, UserBoxes):
        return boxes
    if not isinstance(boxes, str | os.PathLike):
        return _from_array(boxes.corners if isinstance(boxes, BaseInstance3DBoxes) else boxes)
    path = Path(boxes).expanduser()
    if path.suffix.lower() != ".json":
        return _from_table(path)
    content = read_json(path)
    if isinstance(content, dict):
        content = [item["corners"] for item in validate(content, _Result, path)["objects"]]
    return _from_array(content, str(path))


class _Object(TypedDict):
    corners: list


class _Result(TypedDict):
    objects: list[_Object]


def _from_table(path: Path) -> UserBoxes:
    labels = read_object_table(path)
    if labels.unit.guessed:
        raise InputError(f"{path}: its angles may be degrees or radians. {labels.naming_the_unit}.")
    if not labels.boxes:
        raise InputError(f"{path}: there is no box under its header.")
    ids, boxes = zip(*((i, box) for i, each in labels.boxes.items() for box in each), strict=True)
    lengths = np.array([[*box.centre, *box.size] for box in boxes])
    if len(boxes) > 2 and np.allclose(lengths[:-1].sum(axis=0), lengths[-1], rtol=1e-4):
        ids, boxes, lengths = ids[:-1], boxes[:-1], lengths[:-1]  # a spreadsheet's row of totals
    centres, sizes = np.hsplit(lengths, 2)
    turns = np.array([box.turns for box in boxes]) * (np.pi / 180 if labels.unit.degrees else 1)
    edges = Rotation.from_euler("xyz", turns[:, :3]).as_matrix() * sizes[:, None]
    found = UserBoxes(str(path), centres, edges, turns[:, 3])
    return replace(found, scan_ids=np.array(ids)) if any(ids) else found


def _from_array(values: ArrayLike | torch.Tensor, source: str = "boxes") -> UserBoxes:
    try:
        rows = np.array(values.tolist() if isinstance(values, torch.Tensor) else values, float)
    except (OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{source}: must be numbers, as {_SHAPES}.") from error
    if rows.shape == (0,):
        rows = rows.reshape(0, 6)
    if rows.shape[1:] not in ((6,), (7,), (8, 3)):
        raise InputError(f"{source}: must be {_SHAPES}, not {list(rows.shape)}.")

    def require(right: np.ndarray, fault: str) -> None:
        if len(wrong := np.nonzero(~right)[0]):
            raise InputError(f"{source}: box {wrong[0] + 1} of {len(rows)} {fault}.")

    require(np.isfinite(rows), "has a number that is not finite")
    if rows.ndim == 3:
        centres, edges = rows.mean(axis=1), _edges_between(rows)
        sizes = np.linalg.norm(edges, axis=1)
        rebuilt = centres[:, None] + CORNER_SIGNS @ edges.swapaxes(1, 2) / 2
        gaps = np.linalg.norm(rebuilt[:, :, None] - rows[:, None], axis=3).min(axis=2)
        require(gaps <= _MAX_SKEW * sizes.max(axis=1, keepdims=True), "has the corners of no box")
    else:
        centres, sizes, yaws = rows[:, :3], rows[:, 3:6], np.zeros(len(rows))
        if rows.shape[1] == 7:
            centres, yaws = centres + sizes * [0, 0, 0.5], rows[:, 6]
        edges = _turns(yaws, [0, 0, 1]) * sizes[:, None]
    require(sizes > 0, "has a size that is not above 0")
    return UserBoxes(source, centres, edges, np.zeros(len(rows)))


def _edges_between(corners: np.ndarray) -> np.ndarray:
    """Of corners [K, 8, 3] in any order: the three ways from the first that are most square."""
    ways = (corners[:, 1:] - corners[:, :1])[:, [*combinations(range(7), 3)]]
    skews = np.abs((ways * np.roll(ways, 1, axis=2)).sum(axis=3)).sum(axis=2)
    return ways[np.arange(len(ways)), skews.argmin(axis=1)].swapaxes(1, 2)


def _nearest_to_axes(edges: np.ndarray) -> np.ndarray:
    """The same boxes' edges, in the order and the direction of x, y and z."""
    ordered = np.empty_like(edges)
    for box, result in zip(edges, ordered, strict=True):
        nearness = np.abs(box) / np.linalg.norm(box, axis=0)
        result[:] = box[:, linear_sum_assignment(nearness, maximize=True)[1]]
        result *= np.copysign(1, result.diagonal())
    return ordered


def _turns(angles: np.ndarray, axis: ArrayLike) -> np.ndarray:
    return Rotation.from_rotvec(angles[:, None] * np.asarray(axis)).as_matrix()
