"""Refusing, before any long work, what would stop a run later or spoil its scores."""

from inspect import signature
from typing import Any

from mmdet3d.registry import DATASETS, LOOPS, MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from ..errors import InputError
from ..io.configs import blaming


def check_data(config: Config, loader: str) -> Any:
    """The loader's data set, if it is whole and fits the model."""
    init_default_scope(config.default_scope)
    with blaming(config):
        dataset = DATASETS.build(config[loader].dataset)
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
    return dataset


def check_training(config: Config) -> None:
    """Whether a stage says what to minimise, and for how long."""
    init_default_scope(config.default_scope)
    place, options = f"{config.filename}: stage {config.stage}", dict(config.train_cfg)
    length = options.get("max_iters") or options.get("max_epochs") or 0
    if not (config.model.get("train_cfg") and isinstance(length, int) and length > 0):
        raise InputError(
            f"{place} needs model.train_cfg, and a whole number as train_cfg.max_epochs or "
            "max_iters. If it was meant to change another stage, check its name."
        )
    try:
        if loop := LOOPS.get(options.pop("type", "")):
            signature(loop).bind(runner=None, dataloader=None, **options)
    except TypeError as error:
        raise InputError(f"{place}: train_cfg {error}.") from error


def check_model(config: Config) -> None:
    """Whether a later stage's model can be built, and finds in its data what it learns from."""
    with blaming(config):
        objective = MODELS.build(config.model).objective
    objective.study(DATASETS.build(config.train_dataloader.dataset))
