"""Asking a model for its readouts on every scan of a prepared split."""

from collections.abc import Callable, Iterator
from pathlib import Path

from mmdet3d.structures import Det3DDataSample
from mmengine.config import Config
from mmengine.dataset import pseudo_collate

from ..engine.preflight import check_data
from ..engine.runners import stage_config
from ..models.readouts import Readouts
from .loading import load_model


def read_out_split(
    readouts_for: Callable[[Det3DDataSample], Readouts],
    config: Config,
    checkpoint: str | Path,
    split: str,
    oracle: bool,
    device: str | None,
) -> Iterator[Det3DDataSample]:
    """Each scan's result, from the points that testing samples, with the model's `classes`."""
    config = stage_config(config, None)
    config.test_dataloader.dataset.split = split
    config.model.test_cfg.oracle = oracle
    dataset = check_data(config, "test_dataloader")
    model = load_model(checkpoint, device, config)
    for index in range(len(dataset)):
        scan = dataset[index]
        scan["data_samples"].readouts = readouts_for(scan["data_samples"])
        (sample,) = model.test_step(pseudo_collate([scan]))
        sample.set_metainfo(model.dataset_meta)
        yield sample
