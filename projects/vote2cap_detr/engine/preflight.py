"""Refusing, before any long work, what would stop a run later or spoil its scores."""

from typing import Any

from mmdet3d.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from ..datasets.wrappers import unwrapped
from ..errors import InputError
from ..io.configs import config_errors


def check_data(config: Config, loader: str) -> Any:
    """The loader's data set, if it is whole and fits the model."""
    init_default_scope(config.default_scope)
    with config_errors(config):
        for part in unwrapped(config[loader].dataset):
            _check_fit(DATASETS.build(part), config, loader)
        return DATASETS.build(config[loader].dataset)


def _check_fit(dataset: Any, config: Config, loader: str) -> None:
    found, wanted = dataset.metainfo["classes"], list(config.model.classes)
    if found != wanted:
        raise InputError(
            f"{dataset.ann_file}: has the classes {found}, but model.classes is {wanted}."
        )
    preprocessor = config.model.data_preprocessor
    if "multiview" in preprocessor.features and not dataset.multiview:
        raise InputError(f"the model needs multi-view features: set {loader}.dataset.multiview.")
    samplers = [step for step in dataset.pipeline.transforms if hasattr(step, "num_points")]
    if samplers and samplers[-1].num_points != preprocessor.num_points:
        raise InputError(
            f"{config.filename}: the pipeline of {loader} samples {samplers[-1].num_points} "
            f"points, but model.data_preprocessor.num_points is {preprocessor.num_points}."
        )


def check_model(config: Config) -> None:
    """Whether a later stage's model can be built, and finds in its data what it learns from."""
    with config_errors(config):
        objective = MODELS.build(config.model).objective
    objective.setup(DATASETS.build(config.train_dataloader.dataset))
