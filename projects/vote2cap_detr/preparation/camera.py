"""Recognising one frame of a depth camera: points as a camera at the origin saw them."""

from dataclasses import dataclass

import numpy as np

from .stance import Stance

# Where cameras look, and which way is then up in their picture.
_CONVENTIONS = (
    ((0, 0, 1), (0, -1, 0)),  # OpenCV, RealSense
    ((0, 0, -1), (0, 1, 0)),  # OpenGL, ARKit
    ((1, 0, 0), (0, 0, 1)),  # ROS
    ((0, 1, 0), (0, 0, 1)),  # SUN RGB-D
)
_NARROWEST, _WIDEST = np.tan(np.radians([10, 65]))  # half fields of view
_PROBE_POINTS = 20_000
_POINTS_PER_PIXEL = 4
_SAME_DEPTH, _MIN_VISIBLE = 1.06, 0.85

_USUAL_PITCH, _PITCH_SPREAD, _ROLL_SPREAD = np.radians([20, 20, 7])  # it looks down
_USUAL_HEIGHTS = (0.3, 2.2)  # metres
_HELD_SIDEWAYS, _ODD_HEIGHT = -4, -3  # log odds


@dataclass(frozen=True)
class Camera:
    position: np.ndarray  # [3], in the metres of the stances
    forward: np.ndarray
    top: np.ndarray  # of its picture

    def prior(self, stance: Stance) -> float:
        """Log odds that someone held it like this, if the stance is right."""
        up, side = stance.rotation[2], np.cross(self.forward, self.top)
        turned = max(self._tilt_prior(up, top) for top in (-self.top, side, -side))
        height = self.position @ up - stance.floors[0]
        odd = not _USUAL_HEIGHTS[0] < height < _USUAL_HEIGHTS[1]
        return max(self._tilt_prior(up, self.top), turned + _HELD_SIDEWAYS) + _ODD_HEIGHT * odd

    def _tilt_prior(self, up: np.ndarray, top: np.ndarray) -> float:
        roll = np.arcsin(np.clip(up @ np.cross(self.forward, top), -1, 1))
        pitch = np.arctan2(-up @ self.forward, up @ top)
        unusual = (pitch - _USUAL_PITCH) / _PITCH_SPREAD
        return -2 * np.log1p((roll / _ROLL_SPREAD) ** 2) - unusual**2 / 2


def find_camera(positions: np.ndarray, position: np.ndarray) -> Camera | None:
    """If a file's points [N, 3] are one view from its origin, which then lies at `position`."""
    probe = positions[:: len(positions) // _PROBE_POINTS + 1]
    for forward, top in np.array(_CONVENTIONS):
        depths = probe @ forward
        if depths.min() > 0 and _is_picture(probe @ np.c_[np.cross(forward, top), top], depths):
            return Camera(position, forward, top)
    return None


def _is_picture(across: np.ndarray, depths: np.ndarray) -> bool:
    """Whether the points span a field of view around the axis, and none hides behind another."""
    rays = across / depths[:, None]
    low, high = rays.min(axis=0), rays.max(axis=0)
    if min(-low[0], high[0]) < _NARROWEST or abs(rays).max() > _WIDEST or low[1] == high[1]:
        return False
    side = int(np.sqrt(len(rays) / _POINTS_PER_PIXEL))
    pixels = ((rays - low) / (high - low) * side).astype(np.intp) @ (side + 1, 1)
    nearest = np.full(pixels.max() + 1, np.inf)
    np.minimum.at(nearest, pixels, depths)
    return bool(np.mean(depths < _SAME_DEPTH * nearest[pixels]) > _MIN_VISIBLE)
