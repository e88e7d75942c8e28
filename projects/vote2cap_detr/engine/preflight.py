"""Refusing, before any long work, what would stop a run later or spoil its scores."""

import logging
from typing import Any

from mmdet3d.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope

from ..datasets.prepared import image_network_of
from ..datasets.wrappers import unwrapped
from ..errors import InputError
from ..io.configs import config_errors
from ..parts import build_part


def check_data(config: Config, loader: str) -> Any:
    """The loader's data set, if it is whole and fits the model."""
    init_default_scope(config.default_scope)
    with config_errors(config):
        whole = config[loader].dataset
        # Each alone first: a wrapper would refuse unequal classes without naming the file.
        for part in unwrapped(whole):
            _check_fit(dataset := DATASETS.build(part), config, loader)
        return dataset if part is whole else DATASETS.build(whole)


def _check_fit(dataset: Any, config: Config, loader: str) -> None:
    found, wanted = dataset.metainfo["classes"], list(config.model.classes)
    if found != wanted:
        raise InputError(
            f"{dataset.ann_file}: has the classes {found}, but model.classes is {wanted}."
        )
    preprocessor = config.model.data_preprocessor
    if "multiview" in preprocessor.features:
        _check_features(dataset, build_part(preprocessor).image_network.settings, loader)
    samplers = [step for step in dataset.pipeline.transforms if hasattr(step, "num_points")]
    if samplers and samplers[-1].num_points != preprocessor.num_points:
        raise InputError(
            f"{config.filename}: the pipeline of {loader} samples {samplers[-1].num_points} "
            f"points, but model.data_preprocessor.num_points is {preprocessor.num_points}."
        )


def _check_features(dataset: Any, wanted: dict[str, Any], loader: str) -> None:
    if not dataset.multiview:
        raise InputError(f"the model needs multi-view features: set {loader}.dataset.multiview.")
    for scan in map(dataset.get_data_info, range(len(dataset))):
        if (found := image_network_of(scan)) != wanted:
            raise InputError(
                f"{dataset.ann_file}: the features of {scan['scan_id']} are from {found}, but the "
                f"model's image network is {wanted}. Run tools/create_data.py again, with --frames "
                "DIR and the model's --config."
            )


def check_model(config: Config, from_detector: bool) -> None:
    """Whether a later stage's model and optimizer can be built, and find what they start from."""
    logging.disable(logging.WARNING)  # the stage itself will report all that
    try:
        with config_errors(config):
            model = MODELS.build(config.model)
            model.objective.setup(DATASETS.build(config.train_dataloader.dataset))
            build_optim_wrapper(model, config.optim_wrapper)
        for start in model.pretrained if from_detector else ():
            if not start.part or start.part.startswith("caption_head"):
                start.load_into(model)
    finally:
        logging.disable(logging.NOTSET)
