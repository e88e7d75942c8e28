"""From a scan's frames to the features of its points."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from ..acceleration.devices import choose_device
from ..acceleration.heap import keep_freed_memory
from ..errors import InputError
from .coverage import Agreement, Coverage
from .frames import Frames, PosedFrame
from .grid import COLUMNS, GRID, ROWS
from .image_network import ImageNetwork
from .visibility import Sight, Viewer


class Projection(NamedTuple):
    features: np.ndarray  # float32 [N, width], with zeros for the points that no frame sees
    coverage: Coverage


class _View(NamedTuple):
    sight: Sight
    features: Tensor  # [ROWS * COLUMNS, width]
    image: np.ndarray  # uint8 [height, width, 3]


class Projector:
    """An image network with its weights, which gives points the features of their pixels.

    Args:
        weights: The network's file, unless it can download that.
        device: By default, a GPU if there is one.
        threads: How many frames are in work at once. The default is torch's number.
    """

    def __init__(
        self,
        network: ImageNetwork,
        weights: str | Path | None = None,
        device: str | torch.device | None = None,
        threads: int | None = None,
    ) -> None:
        self.network, self.device, self.threads = network, choose_device(device), threads
        self.weights = network.find_weights(Path(weights).expanduser() if weights else None)
        self._layers = network.load(self.weights).to(self.device).eval()

    def project(
        self,
        frames: Frames,
        positions: np.ndarray,
        colors: np.ndarray | None = None,
        scale: float = 1.0,
        show_progress: bool = False,
    ) -> Projection:
        """Refuses frames that hardly see the points. Memory does not grow with their number.

        Args:
            positions: [N, 3], in the frame and units of the poses.
            colors: [N, 3], by which frames without depth images are checked.
            scale: Metres per unit of the positions.
        """
        keep_freed_memory()
        posed, lost = frames.posed(scale)
        look = partial(self._look, Viewer(positions, frames.camera(), scale, frames.have_depth))
        views = _map_in_threads(look, posed, self.threads or torch.get_num_threads())
        bar = partial(tqdm, total=len(posed), unit="frame", leave=False, disable=not show_progress)
        pool, agreement = _Pool(len(positions), self.network, self.device), Agreement()
        # On a GPU, convolutions would otherwise round their inputs to three digits.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            for view in bar(views):
                pool.add(view)
                if frames.have_depth:
                    agreement.add_depths(view.sight)
                elif colors is not None:
                    agreement.add_colors(colors[view.sight.rows], _colors(view))
        agreement.check(frames.folder, pool.seen)
        if not np.isfinite(features := pool.finish()).all():
            raise InputError(f"{self.weights}: gives features that are not finite.")
        return Projection(features, Coverage(len(frames.frames), len(posed), lost, pool.seen))

    @torch.inference_mode()
    def _look(self, viewer: Viewer, posed: PosedFrame) -> _View:
        """One frame at a time stays in the processor's cache, and is faster than a batch."""
        sight = viewer.see(posed.pose, posed.frame.read_depth())
        image = posed.frame.read_color(self.network.image_size, self.network.smooth)
        images = torch.tensor(image, device=self.device)[None].permute(0, 3, 1, 2).float()
        features = F.interpolate(self._layers(images), (ROWS, COLUMNS), mode="bilinear")
        return _View(sight, features[0].flatten(1).T.contiguous(), image)


class _Pool:
    """Each point's maximum or mean over the frames so far."""

    def __init__(self, num_points: int, network: ImageNetwork, device: torch.device) -> None:
        self._is_max = network.pooling == "max"
        start = -torch.inf if self._is_max else 0.0
        self._pooled = torch.full((num_points, network.width), start, device=device)
        self._counts = np.zeros(num_points, np.float32)

    @property
    def seen(self) -> float:
        return float(np.mean(self._counts > 0))

    def add(self, view: _View) -> None:
        self._counts[view.sight.rows] += 1
        rows, pixels = (torch.from_numpy(each).to(self._pooled.device) for each in view.sight[:2])
        join = torch.maximum if self._is_max else torch.add
        joined = join(self._pooled.index_select(0, rows), view.features.index_select(0, pixels))
        self._pooled.index_copy_(0, rows, joined)

    def finish(self) -> np.ndarray:
        pooled = self._pooled.numpy(force=True)
        pooled[self._counts == 0] = 0
        return pooled if self._is_max else pooled / self._counts.clip(min=1)[:, None]


def _colors(view: _View) -> np.ndarray:
    """[K, 3], where its points fall."""
    coarse = Image.fromarray(view.image).resize(GRID, Image.Resampling.BOX)
    return np.asarray(coarse).reshape(-1, 3)[view.sight.pixels]


def _map_in_threads[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int
) -> Iterator[Result]:
    """In order. Unlike an executor's `map`, it does not let results pile up."""
    torch_threads = torch.get_num_threads()
    waiting: deque[Future[Result]] = deque()
    torch.set_num_threads(1)  # small operations share cores badly
    try:
        with ThreadPoolExecutor(threads) as pool:
            for job in jobs:
                waiting.append(pool.submit(work, job))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)
    finally:
        torch.set_num_threads(torch_threads)
