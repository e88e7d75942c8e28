"""Geometry of boxes parallel to the axes. A box is (centre x, y, z, size x, y, z), in metres."""

import torch
from mmdet3d.structures import DepthInstance3DBoxes
from torch import Tensor

_MIN_VOLUME = 1e-8
_MIN_SIZE = 0.01


def to_depth_boxes(boxes: Tensor) -> DepthInstance3DBoxes:
    """[K, 6] as mmdet3d's structure, which stores the bottom centre."""
    return DepthInstance3DBoxes(boxes, box_dim=6, with_yaw=False, origin=(0.5, 0.5, 0.5))


def from_depth_boxes(boxes: DepthInstance3DBoxes) -> Tensor:
    """[K, 6]. A turned box becomes the box along the axes that encloses it."""
    size = boxes.dims
    if boxes.with_yaw:
        cos, sin = boxes.yaw.cos().abs(), boxes.yaw.sin().abs()
        x, y, z = size.unbind(-1)
        size = torch.stack([cos * x + sin * y, sin * x + cos * y, z], dim=-1)
    return torch.cat([boxes.gravity_center, size], dim=-1)


def box_bounds(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The lowest and the highest corner, [..., 3] each."""
    centre, half = boxes[..., :3], boxes[..., 3:] / 2
    return centre - half, centre + half


def to_faces(boxes: Tensor) -> Tensor:
    """[..., 6]: where the low x, y and z faces lie, then the high ones."""
    return torch.cat(box_bounds(boxes), dim=-1)


def from_faces(faces: Tensor) -> Tensor:
    """Faces that have crossed give a thin box between them."""
    low, high = faces.split(3, dim=-1)
    return torch.cat([(low + high) / 2, (high - low).clamp(min=_MIN_SIZE)], dim=-1)


def box_iou(first: Tensor, second: Tensor, generalized: bool = False) -> Tensor:
    """IoU or GIoU of boxes that broadcast: pass `a[:, None]` and `b` for all pairs.

    mmdet3d's version copies a constant from the host, which a CUDA graph cannot capture.
    """
    (low1, high1), (low2, high2) = box_bounds(first), box_bounds(second)
    shared = _volume((torch.minimum(high1, high2) - torch.maximum(low1, low2)).clamp(min=0))
    union = (_volume(first[..., 3:]) + _volume(second[..., 3:]) - shared).clamp(min=_MIN_VOLUME)
    if not generalized:
        return shared / union
    hull = _volume(torch.maximum(high1, high2) - torch.minimum(low1, low2)).clamp(min=_MIN_VOLUME)
    return shared / union - (hull - union) / hull


def _volume(size: Tensor) -> Tensor:
    # The gradient of `prod` waits for the GPU.
    return size[..., 0] * size[..., 1] * size[..., 2]
