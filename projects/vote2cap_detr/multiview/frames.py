"""A scan's folder of posed frames.

ScanRefer and ScanNet's export keep them as `color/N.jpg`, `depth/N.png` and `pose/N.txt`, and
mmdet3d's `posed_images` as `N.jpg`, `N.txt` and perhaps `N.png`, side by side.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..errors import InputError
from .grid import GRID, PAPER_CAMERA, Camera, Size, camera_on_grid, shrink

VIDEO_STEP = 20  # as in ScanRefer's frames

_JPEG = (".jpg", ".jpeg")
_VIDEO_MOTION = 0.03  # from one frame to the next: metres, plus radians
_MIN_VIDEO_FRAMES = 301  # mmdet3d keeps 300
_SCANNET_SIZE = 640, 480
_MAX_ASPECT_ERROR = 0.05
_MAX_VIEW_ERROR = 0.1  # two pixels at the edge of the grid
_MAX_MATRIX_BYTES = 10_000
_WINDOWS_NON_FINITE = r"1\.#(INF|IND|QNAN)0*"  # as older C++ programs print them


class Frame(NamedTuple):
    color: Path
    depth: Path | None
    pose: Path

    def read_color(self, size: Size, smooth: bool) -> np.ndarray:
        """uint8 [height, width, 3]."""
        with _open_image(self.color) as image:
            return shrink(image.convert("RGB"), size, smooth)

    def read_depth(self) -> np.ndarray | None:
        """Metres on the grid, and 0 where unknown."""
        if self.depth is None:
            return None
        with _open_image(self.depth) as image:
            if not image.mode.startswith("I"):
                raise InputError(f"{self.depth}: not a 16-bit image of depths in millimetres.")
            return shrink(image, GRID).astype(np.float32) / 1000


class PosedFrame(NamedTuple):
    frame: Frame
    pose: np.ndarray  # [4, 4], from the camera to the scan


@dataclass(frozen=True)
class Frames:
    folder: Path
    frames: list[Frame]  # in the order of their numbers
    intrinsics: list[Path]  # of the sensor that decides what is seen, and then of the colour one
    step: int | None  # by default all frames are used, unless they are a whole video

    @property
    def files(self) -> list[Path]:
        paths = (path for frame in self.frames for path in frame)
        return [*filter(None, (*self.intrinsics, *paths))]

    @property
    def have_depth(self) -> bool:
        return self.frames[0].depth is not None

    def camera(self) -> Camera:
        """Without a matrix, it is ScanNet's."""
        first = self.frames[0]
        color, depth = _size(first.color), _size(first.depth or first.color)
        if not _same_shape(color, depth):
            raise InputError(
                f"{first.depth}: is {depth[0]} × {depth[1]} pixels, but its colour image is "
                f"{color[0]} × {color[1]}. They must show the same view."
            )
        if not self.intrinsics:
            if _same_shape(color, _SCANNET_SIZE):
                return PAPER_CAMERA
            raise InputError(
                f"{self.folder}: images of {color[0]} × {color[1]} pixels are not from ScanNet's "
                "camera. Put your camera's 3 × 3 matrix there, as intrinsic.txt."
            )
        sizes = (depth if "depth" in path.name.lower() else color for path in self.intrinsics)
        cameras = [*map(_read_camera, self.intrinsics, sizes)]
        if abs(cameras[0].fy / cameras[-1].fy - 1) > _MAX_VIEW_ERROR:
            raise InputError(
                f"{self.intrinsics[0]}: has another field of view than {self.intrinsics[-1]}. "
                "Align the depth images to the colour images first."
            )
        return cameras[0]

    def posed(self, scale: float = 1.0) -> tuple[list[PosedFrame], int]:
        """The frames to use, and how many more lack a pose. `scale` is its metres per unit."""
        frames = self.frames[:: self.step]
        poses = [_read_pose(frame.pose) for frame in frames]
        if self.step is None and _is_video(poses, scale):
            frames, poses = frames[::VIDEO_STEP], poses[::VIDEO_STEP]
        pairs = zip(frames, poses, strict=True)
        posed = [PosedFrame(frame, pose) for frame, pose in pairs if pose is not None]
        if not posed:
            raise InputError(f"{self.folder}: all {len(frames)} frames have a lost pose.")
        return posed, len(frames) - len(posed)


def holds_frames(folder: Path) -> bool:
    return bool(_named(folder / "color", *_JPEG, ".png") or _named(folder, *_JPEG))


def find_frames(folder: Path, step: int | None = None) -> Frames:
    """Only lists the files, and refuses a frame that lacks one."""
    if step is not None and step < 1:
        raise InputError(f"the frame step must be at least 1, not {step}.")
    if not holds_frames(folder):
        fault = "holds no color/N.jpg, nor N.jpg" if folder.is_dir() else "no such folder of frames"
        raise InputError(f"{folder}: {fault}.")
    if colors := _named(folder / "color", *_JPEG, ".png"):
        depths, poses = _named(folder / "depth", ".png"), _named(folder / "pose", ".txt")
    else:
        colors, depths, poses = (_named(folder, *end) for end in (_JPEG, [".png"], [".txt"]))
        poses = {name: path for name, path in poses.items() if name.isdecimal() or name in colors}

    names = sorted(colors.keys() | poses.keys(), key=lambda name: (len(name), name))
    for kind, found in (("colour image", colors), ("pose", poses), ("depth image", depths)):
        lacking = [name for name in names if name not in found]
        if lacking and (found or found is not depths):
            raise InputError(
                f"{folder}: {len(lacking)} of its {len(names)} frames lack their {kind}, such as "
                f"frame {lacking[0]}."
            )
    frames = [Frame(colors[name], depths.get(name), poses[name]) for name in names]
    sensors = ("depth", "color") if depths else ("color",)
    intrinsics = (_find_intrinsics(folder, sensor) for sensor in sensors)
    return Frames(folder, frames, [*filter(None, intrinsics)], step)


def _named(folder: Path, *suffixes: str) -> dict[str, Path]:
    paths = (path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes)
    return {path.stem: path for path in paths}


def _find_intrinsics(folder: Path, sensor: str) -> Path | None:
    found = _named(folder, ".txt") | _named(folder / "intrinsic", ".txt")
    texts = {name.lower(): path for name, path in found.items()}
    endings = (f"_{sensor}", "", "_color")
    names = (f"{stem}{ending}" for ending in endings for stem in ("intrinsic", "intrinsics"))
    return next((texts[name] for name in names if name in texts), None)


def _same_shape(one: Size, other: Size) -> bool:
    return abs(one[0] / one[1] * other[1] / other[0] - 1) <= _MAX_ASPECT_ERROR


def _read_camera(path: Path, size: Size) -> Camera:
    matrix = _read_matrix(path, sizes=(3, 4))
    if not (np.isfinite(matrix).all() and (matrix[[0, 1, 0, 1], [0, 1, 2, 2]] > 0).all()):
        raise InputError(f"{path}: its first rows must be fx 0 cx and 0 fy cy.")
    return camera_on_grid(matrix, size)


def _is_video(poses: list[np.ndarray | None], scale: float) -> bool:
    known = np.array([pose for pose in poses if pose is not None])
    if len(known) < _MIN_VIDEO_FRAMES:
        return False
    turns, moves = np.linalg.norm(np.diff(known[:, :3, 2:], axis=0), axis=1).T
    return bool(np.median(turns + scale * moves) < _VIDEO_MOTION)


def _read_pose(path: Path) -> np.ndarray | None:
    pose = _read_matrix(path, sizes=(4,))
    if not np.isfinite(pose).all():
        return None
    if abs(np.linalg.det(pose[:3, :3]) - 1) > 0.1 or abs(pose[3] - (0, 0, 0, 1)).max() > 1e-3:
        raise InputError(
            f"{path}: not a pose. It must be a rotation beside the camera's position, over the "
            "row 0 0 0 1."
        )
    return pose


def _read_matrix(path: Path, sizes: tuple[int, ...]) -> np.ndarray:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = re.sub(r"(?m)^\s*#.*", "", file.read(_MAX_MATRIX_BYTES))
    cells = re.findall(r"[^\s,;]+", re.sub(_WINDOWS_NON_FINITE, "nan", text))
    shapes = " or ".join(f"{size} × {size}" for size in sizes)
    size = next((size for size in sizes if size * size == len(cells)), 0)
    try:
        return np.array(cells, float).reshape(size, -1)
    except ValueError as error:
        raise InputError(
            f"{path}: must hold only the numbers of a {shapes} matrix, with decimal points, as "
            "UTF-8 text."
        ) from error


def _size(path: Path) -> Size:
    with _open_image(path) as image:
        return image.size


@contextmanager
def _open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=("JPEG", "PNG")) as image:
            yield image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a whole JPEG or PNG image ({error}).") from error
