"""Drawing a data set's samples as the model gets them."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mmdet3d.registry import DATA_SAMPLERS
from mmengine.config import Config

from ..datasets.sampler import derive_seed
from ..datasets.transforms import numpy_seed
from ..engine.preflight import check_data
from ..engine.runners import stage_config
from ..errors import InputError
from ..io.configs import config_errors
from ..visualization import CaptionVisualizer

_XYZ_RGB = [0, 1, 2, 4, 5, 6]  # a pipeline puts the height between them


def browse_dataset(
    config: Config,
    out_dir: str | Path,
    stage: str | None = None,
    split: str = "train",
    count: int = 4,
    seed: int | None = None,
    show: bool = False,
) -> Iterator[Path]:
    """Draw the first `count` samples that a run in one process loads, and yield each picture.

    Args:
        stage: Whose data and pipeline to use. Without one, those of the config's top level.
        split: Which loader to use: `train`, `val` or `test`.
        seed: Of the order and the augmentation, in place of the config's.
        show: Also open each page in a browser.
    """
    if count < 1:
        raise InputError(f"--count must be at least 1, not {count}.")
    config, loader = stage_config(config, stage), f"{split}_dataloader"
    if not config.get(loader):
        raise InputError(f"{config.filename}: has no {loader}.")
    if seed is None:
        seed = config.get("randomness", {}).get("seed") or 0
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed must lie in 0..{2**32 - 1}, and {seed} does not.")
    dataset = check_data(config, loader)
    with config_errors(config):
        sampler = DATA_SAMPLERS.build(
            config[loader].sampler, default_args=dict(dataset=dataset, seed=seed)
        )
    visualizer = CaptionVisualizer()
    visualizer.dataset_meta = dataset.metainfo
    for number, index in enumerate(islice(sampler, count)):
        with numpy_seed(derive_seed(seed, number)):  # for samplers that do not seed their draws
            scan = dataset[index]
        sample = scan["data_samples"]
        name = f"{number:0{len(str(count - 1))}}_{sample.scan_id}"
        out_file = Path(out_dir, f"{name}.png")
        visualizer.add_datasample(
            name,
            {"points": scan["inputs"]["points"][:, _XYZ_RGB]},
            sample,
            show=show,
            out_file=out_file,
        )
        yield out_file
