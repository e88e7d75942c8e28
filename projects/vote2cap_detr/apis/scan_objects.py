"""Running the model on a scan's tiles, and joining what it says of each."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from mmdet3d.structures import DepthInstance3DBoxes, Det3DDataSample, PointData
from mmengine.structures import InstanceData

from ..errors import InputError
from ..models.readouts import Readouts
from ..ops.box_filters import holds_points
from ..ops.boxes import from_depth_boxes
from ..preparation.prepared_scan import PreparedScan, Storey
from ..preparation.tiles import SLACK, Tile, merge_objects
from .user_boxes import UserBoxes

MIN_QUERY_IOU = 0.1  # below it, the caption would be that of something else
_TOKEN_KEYS = ("xyz", "features")

# From each tile's points [N, 9], and the fields of its sample, to its result.
RunModel = Callable[[Sequence[np.ndarray], Sequence[dict[str, Any]]], list[Det3DDataSample]]


def predict_scan(
    run: RunModel, scan: PreparedScan, readouts: Readouts, boxes: UserBoxes | None
) -> Det3DDataSample:
    """Its objects, storey by storey and best first, or the `boxes` in their order."""
    tiles = [(n, tile) for n, storey in enumerate(scan.storeys) for tile in storey.tiles]
    fields: list[dict[str, Any]] = [dict(readouts=readouts) for _ in tiles]
    if boxes is not None:
        in_model = boxes.to_model(scan.frame)
        _check_on_scan(in_model, scan.storeys, boxes.source)
        is_near = _near_tiles(in_model, scan.storeys)
        for each, chosen in zip(fields, is_near, strict=True):
            each["given_boxes"] = in_model[chosen]
    results = run([points for storey in scan.storeys for points in storey.samples], fields)
    found = [result.pred_instances_3d for result in results]
    for (number, _), objects in zip(tiles, found, strict=True):
        objects.storeys = torch.full((len(objects),), number)

    sample = Det3DDataSample(
        metainfo=dict(
            frame=scan.frame,
            point_counts=scan.counts,
            size=scan.size,
            num_storeys=len(scan.storeys),
            num_tiles=len(tiles),
        )
    )
    if boxes is None:
        by_tile = iter(found)
        sample.pred_instances_3d = InstanceData.cat(
            [merge_objects(s.tiles, [next(by_tile) for _ in s.tiles]) for s in scan.storeys]
        )
    else:
        sample.set_metainfo(dict(placed_boxes=boxes.placed(scan.frame)))
        sample.pred_instances_3d = _best_fitting(InstanceData.cat(found), is_near)
        _leave_unseen_blank(sample.pred_instances_3d)
    if readouts.features:
        sample.pred_tokens = _join_tokens([tile for _, tile in tiles], results)
    return sample


def _check_on_scan(boxes: DepthInstance3DBoxes, storeys: Sequence[Storey], source: str) -> None:
    xyz = torch.from_numpy(np.concatenate([storey.points[:, :3] for storey in storeys]))
    empty = int((~holds_points(from_depth_boxes(boxes)[None], xyz[None], 1)).sum())
    if 2 * empty > len(boxes):
        raise InputError(
            f"{source}: {empty} of {len(boxes)} boxes hold no point of the scan. Give them in the "
            "scan file's own frame and units."
        )


def _near_tiles(boxes: DepthInstance3DBoxes, storeys: Sequence[Storey]) -> torch.Tensor:
    """[tiles, boxes]: which tiles could report an object at a box's centre. At least one does."""
    centres, distances = boxes.gravity_center.numpy(), []
    for storey in storeys:
        heights, z = storey.points[:, 2], centres[:, 2]
        above_or_below = abs(z - z.clip(heights.min(), heights.max()))
        distances += [_outside(centres, tile) + above_or_below for tile in storey.tiles]
    return torch.from_numpy(distances <= np.min(distances, axis=0) + SLACK)


def _best_fitting(objects: InstanceData, is_near: torch.Tensor) -> InstanceData:
    """One object for each box, of those that the tiles near it gave, tile after tile."""
    ious = torch.full(is_near.shape, -1.0).masked_scatter(is_near, objects.query_ious)
    rows = is_near.flatten().cumsum(0).view_as(is_near) - 1
    return objects[rows.gather(0, ious.argmax(0, keepdim=True))[0]]


def _outside(xyz: np.ndarray, tile: Tile) -> np.ndarray:
    """How far each point [N, 3] lies beyond the tile's core."""
    return np.linalg.norm(xyz[:, :2] - xyz[:, :2].clip(*tile.core), axis=1)


def _leave_unseen_blank(objects: InstanceData) -> None:
    unseen = objects.query_ious < MIN_QUERY_IOU
    objects.scores_3d[unseen] = 0
    for index in unseen.nonzero()[:, 0].tolist():
        if "captions" in objects:
            objects.captions[index] = ""
        if "alternatives" in objects:
            objects.alternatives[index] = []


def _join_tokens(tiles: Sequence[Tile], results: Sequence[Det3DDataSample]) -> PointData:
    """Where tiles overlap, the one that reports a place's objects also gives its tokens."""
    owned = [
        result.pred_tokens[torch.from_numpy(_outside(result.pred_tokens.xyz.numpy(), tile) == 0)]
        for tile, result in zip(tiles, results, strict=True)
    ]
    return PointData(**{key: torch.cat([each.get(key) for each in owned]) for key in _TOKEN_KEYS})
