"""The steps of a pipeline that mmdet3d lacks. Its own load, sample, flip and rotate do the rest.

Points are [N, 10]: xyz, height, rgb in 0..255 and normal; multi-view features may follow.
`gt_objects` holds one `ObjectRecord` per box.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet3d.registry import TRANSFORMS
from mmdet3d.structures import DepthPoints, Det3DDataSample, PointData
from mmengine.structures import InstanceData

from ..errors import InputError
from ..ops.boxes import to_depth_boxes

Results = dict[str, Any]


@contextmanager
def numpy_seed(seed: int) -> Iterator[None]:
    """Seed numpy's global generator, from which mmdet3d's transforms draw, for a while."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)


@TRANSFORMS.register_module()
class LoadScanDetails(BaseTransform):
    """Load what a data set knows beyond the points. A bare cloud passes unchanged.

    Args:
        with_instances: Also load each point's object, which the vote loss needs.
    """

    def __init__(self, with_instances: bool = False) -> None:
        self.with_instances = with_instances

    def transform(self, results: Results) -> Results:
        if "objects" in results:
            results["gt_objects"] = objects = results["objects"]
            boxes = torch.tensor([item["box"] for item in objects]).view(-1, 6)
            results["gt_bboxes_3d"] = to_depth_boxes(boxes)
        if self.with_instances:
            path = results["instances_path"]
            results["pts_instance_mask"] = instances = np.fromfile(path, np.int32)
            if instances.min() < 0 or instances.max() > len(results["objects"]):
                raise InputError(f"{path}: names objects that the scan lacks. Convert it again.")
        if results.get("multiview_path"):
            points = results["points"].tensor
            multiview = np.fromfile(results["multiview_path"], np.float32).reshape(len(points), -1)
            points = torch.cat([points, torch.from_numpy(multiview)], dim=1)
            results["points"] = DepthPoints(points, points.shape[1], {"height": 3})
        return results


@TRANSFORMS.register_module()
class RandomCuboidCrop(BaseTransform):
    """Keep a random cuboid of the scan, and the boxes whose centre lies among its points.

    Args:
        min_points: A crop must keep this many points, and one box.
        min_side: The shortest side, as a fraction of the scan's.
        min_aspect: At least two of those fractions must be within this ratio.
        attempts: After so many failed draws, the scan stays whole.
    """

    def __init__(
        self, min_points: int, min_side: float = 0.5, min_aspect: float = 0.8, attempts: int = 100
    ) -> None:
        self.min_points = min_points
        self.min_side = min_side
        self.min_aspect = min_aspect
        self.attempts = attempts

    def transform(self, results: Results) -> Results:
        by_axis = results["points"].coord.numpy().T.copy()
        centres = results["gt_bboxes_3d"].gravity_center.numpy()
        extent = np.ptp(by_axis, axis=1)
        for _ in range(self.attempts):
            sides = np.random.uniform(self.min_side, 1, 3)
            short, middle, long = sorted(sides)
            if max(short / middle, middle / long) < self.min_aspect:
                continue
            anchor = by_axis[:, np.random.randint(by_axis.shape[1]), None]
            half = (sides * extent / 2).astype(np.float32)[:, None]
            inside = (np.abs(by_axis - anchor) <= half).all(0)
            if np.count_nonzero(inside) < self.min_points:
                continue
            rows = np.flatnonzero(inside)
            remaining = by_axis.take(rows, axis=1)
            kept = ((remaining.min(1) <= centres) & (centres <= remaining.max(1))).all(1)
            if kept.any():
                _keep_points(results, rows)
                _keep_boxes(results, kept)
                break
        return results


@TRANSFORMS.register_module()
class SeededPointSample(BaseTransform):
    """Always draws the same points from a scan, with replacement only if it has too few."""

    def __init__(self, num_points: int, seed: int = 0) -> None:
        self.num_points = num_points
        self.seed = seed

    def transform(self, results: Results) -> Results:
        count = len(results["points"])
        # Unlike numpy's newer generators, this one keeps its numbers from release to release.
        generator = np.random.RandomState(self.seed)
        _keep_points(results, generator.choice(count, self.num_points, count < self.num_points))
        return results


def _keep_points(results: Results, rows: np.ndarray) -> None:
    points = results["points"]
    results["points"] = points.new_point(points.tensor.numpy().take(rows, axis=0))
    if "pts_instance_mask" in results:
        results["pts_instance_mask"] = results["pts_instance_mask"][rows]


def _keep_boxes(results: Results, kept: np.ndarray) -> None:
    """The points of box g keep the number 1 + g, and the objects that lose their box follow."""
    results["gt_bboxes_3d"] = results["gt_bboxes_3d"][torch.from_numpy(kept)]
    results["gt_objects"] = list(compress(results["gt_objects"], kept))
    if "pts_instance_mask" in results:
        instances = results["pts_instance_mask"]
        # After an earlier crop, some objects have no box already.
        has_box = np.pad(kept, (0, max(instances.max() - len(kept), 0)))
        numbers = np.r_[0, 1 + np.argsort(~has_box, kind="stable").argsort()].astype(np.int32)
        results["pts_instance_mask"] = numbers[instances]


@TRANSFORMS.register_module()
class PackScan(BaseTransform):
    """Like mmdet3d's `Pack3DDetInputs`, which would drop descriptions and object ids."""

    def transform(self, results: Results) -> Results:
        points = results["points"].tensor
        metainfo = {key: results[key] for key in ("scan_id", "labelled") if key in results}
        sample = Det3DDataSample(metainfo=metainfo | results.get("lidar_points", {}))
        if "gt_objects" in results:
            objects = results["gt_objects"]
            sample.gt_instances_3d = InstanceData(
                bboxes_3d=results["gt_bboxes_3d"],
                labels_3d=torch.tensor([item["label"] for item in objects], dtype=torch.long),
                object_ids=torch.tensor([item["object_id"] for item in objects], dtype=torch.long),
                descriptions=[item["descriptions"] for item in objects],
            )
        if "pts_instance_mask" in results:
            instances = results["pts_instance_mask"]
            sample.gt_pts_seg = PointData(pts_instance_mask=torch.from_numpy(instances))
            sample.instance_centres = torch.from_numpy(_midpoints(points.numpy(), instances))
        return {"inputs": {"points": points}, "data_samples": sample}


def _midpoints(points: np.ndarray, instances: np.ndarray) -> np.ndarray:
    """[instances, 3]: the middle of the bounds of each instance's points, 0 if it has none."""
    instances = instances.astype(np.intp)
    low = np.full((3, instances.max() + 1), np.finfo(np.float32).max)
    high = -low
    for axis in range(3):
        np.minimum.at(low[axis], instances, points[:, axis])
        np.maximum.at(high[axis], instances, points[:, axis])
    return ((low + high) / 2).T
