"""The features of a scan's objects and of the whole scene, and the file that holds them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from mmdet3d.structures import Det3DDataSample
from mmengine.config import Config

from ..errors import InputError
from ..io.files import atomic_path
from ..models.readouts import Readouts
from ..preparation.frame import Frame
from .scan_outputs import ScanOutputs
from .scan_results import placed_boxes
from .split_readouts import read_out_split

FORMAT_VERSION = 1

Features = dict[str, np.ndarray]


def feature_arrays(sample: Det3DDataSample, classes: Sequence[str]) -> Features:
    """The content of the file, which docs/formats.md describes."""
    objects, tokens, boxes = sample.pred_instances_3d, sample.pred_tokens, placed_boxes(sample)
    as_boxes = np.pad(tokens.xyz.numpy(), [(0, 0), (0, 3)])
    arrays = dict(
        format_version=np.array(FORMAT_VERSION),
        object_features=objects.features.numpy(),
        labels=np.array(classes)[objects.labels_3d.numpy()],
        scores=objects.scores_3d.numpy(),
        captions=np.array(objects.get("captions", [""] * len(objects)), str),
        centers=boxes.centers,
        sizes=boxes.sizes,
        corners=boxes.corners,
        scene_feature=tokens.features.mean(0).numpy(),
        token_features=tokens.features.numpy(),
        token_positions=sample.frame.to_file(as_boxes).centers,
    )
    optional = {"query_ious", "object_ids"}.intersection(objects.keys())
    return arrays | {key: objects.get(key).numpy() for key in sorted(optional)}


def write_features(path: Path, features: Features) -> None:
    with atomic_path(path) as partial:
        np.savez(partial, allow_pickle=False, **features)


def export_features(
    config: Config,
    checkpoint: str | Path,
    out_dir: str | Path,
    split: str = "val",
    oracle: bool = False,
    device: str | None = None,
) -> Iterator[Path]:
    """Write a file for each scan of a prepared split, as testing sees it, and yield its path.

    With `oracle` the objects are the true ones, and the files also hold their ids.
    """
    readouts, as_prepared = Readouts(features=True), Frame("z", 1.0, np.zeros(3))
    for sample in read_out_split(lambda _: readouts, config, checkpoint, split, oracle, device):
        sample.set_metainfo(dict(frame=as_prepared))
        if oracle:
            sample.pred_instances_3d.object_ids = sample.gt_instances_3d.object_ids.cpu()
        path = ScanOutputs(Path(out_dir), sample.scan_id).features
        if path.parent != Path(out_dir):
            raise InputError(f"{sample.lidar_path}: scan id {sample.scan_id!r} is not a file name.")
        write_features(path, feature_arrays(sample, sample.classes))
        yield path
