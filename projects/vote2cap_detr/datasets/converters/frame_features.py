"""Multi-view features that are computed from each scan's video frames."""

from collections.abc import Sequence
from pathlib import Path

from mmengine.registry import DefaultScope
from tqdm import tqdm

from ...errors import InputError, some_of
from ...io.configs import config_errors, read_config
from ...io.files import fingerprint
from ...multiview import Coverage, ENet, Frames, ImageNetwork, Projector, find_frames
from ...multiview.frames import holds_frames
from ...parts import build_part
from ..prepared import FORMAT_VERSION, read_points
from .parallel import default_workers
from .source import FilmedScan
from .store import ScanStore

_MAX_FAULTS = 10


class FrameFeatures:
    """The features of exactly the points that a conversion keeps.

    Args:
        frames: Holds a folder of frames for each scan, under the scan's id.
        image_weights: The image network's file, which ENet needs.
        config: Of a model, whose image network is then used in place of ENet.
        frame_step: Use every so many frames. By default all, or each 20th of a whole video.
        device: By default, a GPU if there is one.
    """

    def __init__(
        self,
        frames: str | Path,
        image_weights: str | Path | None = None,
        config: str | Path | None = None,
        frame_step: int | None = None,
        device: str | None = None,
    ) -> None:
        self.root, self.step = Path(frames), frame_step
        if not self.root.is_dir():
            raise InputError(f"{self.root}: no such folder of frames.")
        self.projector = Projector(_network_of(config) if config else ENet(), image_weights, device)
        self._stamps: dict[str, str] = {}

    def check(self, sources: Sequence[FilmedScan]) -> None:
        missing = [scan.scan_id for scan in sources if not holds_frames(self.root / scan.scan_id)]
        if missing:
            raise InputError(
                f"{self.root}: lacks the frames of {len(missing)} of the {len(sources)} scans: "
                f"{some_of(missing)}. Each needs <scan>/color/N.jpg, or <scan>/N.jpg."
            )
        settings = FORMAT_VERSION, self.projector.network.settings, self.step
        for scan in tqdm(sources, "Listing frames", unit="scan", delay=2):
            files = [self.projector.weights, scan.raw_file, *self._frames(scan).files]
            self._stamps[scan.scan_id] = fingerprint(*settings, files=files)

    def finished(self, store: ScanStore, scan_id: str) -> bool:
        return store.has_features(scan_id, self._stamps[scan_id])

    def convert(self, store: ScanStore, sources: Sequence[FilmedScan], workers: int | None) -> None:
        """Goes on past a scan that is refused, so that one run names them all."""
        self.projector.threads = default_workers() if workers is None else max(workers, 1)
        coverages, faults = {}, {}
        for scan in tqdm(sources, "Multi-view features", unit="scan", disable=not sources):
            try:
                coverages[scan.scan_id] = self._convert(store, scan)
            except InputError as error:
                faults[scan.scan_id] = str(error)
                if len(faults) == _MAX_FAULTS:
                    break
        if coverages:
            print(_summary(coverages))
        if faults:
            lines = (f"{scan_id}: {fault}" for scan_id, fault in faults.items())
            raise InputError("\n  ".join(["the frames of these scans are refused.", *lines]))

    def _convert(self, store: ScanStore, scan: FilmedScan) -> Coverage:
        colors = read_points(store.folder.points(scan.scan_id))[:, 3:6]
        features, coverage = self.projector.project(
            self._frames(scan), scan.raw_positions(), colors
        )
        network = self.projector.network.settings
        store.write_features(scan.scan_id, features, self._stamps[scan.scan_id], network)
        return coverage

    def _frames(self, scan: FilmedScan) -> Frames:
        return find_frames(self.root / scan.scan_id, self.step)


def _network_of(name: str | Path) -> ImageNetwork:
    config = read_config(name)
    with DefaultScope.overwrite_default_scope("mmdet3d"), config_errors(config):
        network = build_part(config.model.data_preprocessor).image_network
    if network is None:
        raise InputError(f"{config.filename}: its model takes no multi-view features.")
    return network


def _summary(coverages: dict[str, Coverage]) -> str:
    parts = coverages.values()
    whole = Coverage(
        frames=sum(part.frames for part in parts),
        used=sum(part.used for part in parts),
        lost=sum(part.lost for part in parts),
        seen=sum(part.seen for part in parts) / len(parts),
    )
    least = min(coverages, key=lambda scan_id: coverages[scan_id].seen)
    spread = f". Least is seen of {least}: {coverages[least].seen:.0%}" * (len(parts) > 1)
    return f"Multi-view features: {whole}{spread}."
