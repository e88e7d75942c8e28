"""One scan of ScanNet v2 as downloaded."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from ...errors import InputError
from ...io.files import read_json
from ...io.validation import validate
from ..prepared import ObjectRecord
from .nyu40 import LABEL_TABLE, class_label
from .scannet_mesh import read_mesh_vertices
from .source import Sampling, SourceScan
from .tables import read_text


class ScanFiles(NamedTuple):  # its name is in the fingerprint of each converted scan
    mesh: Path
    segments: Path
    aggregation: Path
    info: Path

    @classmethod
    def in_folder(cls, folder: Path) -> "ScanFiles":
        endings = ("_vh_clean_2.ply", "_vh_clean_2.0.010000.segs.json", ".aggregation.json", ".txt")
        return cls(*(folder / f"{folder.name}{ending}" for ending in endings))


class _SegGroup(TypedDict):
    objectId: int
    label: str
    segments: list[int]


class _AggregationFile(TypedDict):
    segGroups: list[_SegGroup]


class _SegmentsFile(TypedDict):
    segIndices: list[int]


class _Group(NamedTuple):
    object_id: int
    nyu40_id: int
    segments: list[int]


def read_alignment(path: Path) -> np.ndarray:
    """[4, 4], from the raw frame to the aligned one."""
    line = re.search(r"^\s*axisAlignment\s*=(.*)", read_text(path), re.MULTILINE)
    if line is None:
        raise InputError(
            f"{path}: has no axisAlignment, so this is ScanNet v1. The descriptions use the "
            "object ids of v2: download that."
        )
    try:
        return np.array(line[1].split(), dtype=float).reshape(4, 4)
    except ValueError as error:
        raise InputError(f"{path}: axisAlignment must be 16 numbers.") from error


@dataclass(frozen=True)
class UnlabelledScan:
    """A folder of `scans_test`: a mesh alone, which stays in its raw frame."""

    scan_id: str
    mesh: Path
    sampling: Sampling

    @property
    def files(self) -> list[Path]:
        return [self.mesh]

    @property
    def raw_file(self) -> Path:
        return self.mesh

    def raw_positions(self) -> np.ndarray:
        return self.read().points[:, :3]

    def object_ids(self) -> None:
        return None

    def read(self) -> SourceScan:
        points = read_mesh_vertices(self.mesh)
        scan = SourceScan(points, np.zeros(len(points), int), objects=[], labelled=False)
        return scan.sample(self.scan_id, self.sampling)


@dataclass(frozen=True)
class LabelledScan:
    """A folder of `scans`."""

    scan_id: str
    paths: ScanFiles
    nyu40_ids: dict[str, int]
    sampling: Sampling

    @property
    def files(self) -> list[Path]:
        return list(self.paths)

    @property
    def raw_file(self) -> Path:
        return self.paths.mesh

    def raw_positions(self) -> np.ndarray:
        return UnlabelledScan(self.scan_id, self.paths.mesh, self.sampling).raw_positions()

    def object_ids(self) -> set[int]:
        read_alignment(self.paths.info)  # refuses ScanNet v1, whose ids mean other objects
        return set(self.object_nyu40_ids())

    def object_nyu40_ids(self) -> dict[int, int]:
        return {group.object_id: group.nyu40_id for group in self._groups()}

    def read(self) -> SourceScan:
        return self.read_whole().sample(self.scan_id, self.sampling)

    def read_whole(self) -> SourceScan:
        """Every vertex, aligned. Normals are not turned, as the released weights expect."""
        points, alignment = read_mesh_vertices(self.paths.mesh), read_alignment(self.paths.info)
        points[:, :3] = np.einsum("ij,nj->ni", alignment[:3, :3], points[:, :3]) + alignment[:3, 3]
        instances = self._instances(len(points))
        objects = []
        for object_id, nyu40_id in sorted(self.object_nyu40_ids().items()):
            label, xyz = class_label(nyu40_id), points[instances == object_id + 1, :3]
            if label is not None and len(xyz):
                low, high = xyz.min(axis=0), xyz.max(axis=0)
                box = np.concatenate([(low + high) / 2, high - low]).tolist()
                objects.append(
                    ObjectRecord(object_id=object_id, label=label, box=box, descriptions=[])
                )
        return SourceScan(points, instances, objects)

    def _groups(self) -> list[_Group]:
        path, groups = self.paths.aggregation, []
        for group in validate(read_json(path), _AggregationFile, path)["segGroups"]:
            if (label := group["label"].lower()) not in self.nyu40_ids:
                raise InputError(f"{path}: the label {label!r} is not in {LABEL_TABLE}.")
            groups.append(_Group(group["objectId"], self.nyu40_ids[label], group["segments"]))
        return groups

    def _instances(self, num_vertices: int) -> np.ndarray:
        path = self.paths.segments
        segments = validate(read_json(path), _SegmentsFile, path)["segIndices"]
        if len(segments) != num_vertices:
            raise InputError(
                f"{path}: needs segIndices with one number for each of {num_vertices} vertices."
            )
        # A later group takes a shared segment from an earlier one.
        owners = {
            segment: group.object_id + 1 for group in self._groups() for segment in group.segments
        }
        distinct, inverse = np.unique(segments, return_inverse=True)
        return np.array([owners.get(segment, 0) for segment in distinct.tolist()], int)[inverse]
