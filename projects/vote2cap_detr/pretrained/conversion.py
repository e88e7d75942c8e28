"""Converting a checkpoint of the authors' program."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from mmdet3d.registry import MODELS
from mmengine.registry import DefaultScope

from ..compat.checkpoint_loading import read_checkpoint
from ..errors import InputError
from ..io.configs import packaged_configs, read_config
from ..io.files import atomic_path
from ..io.vocabulary import read_vocabulary
from ..models import Vote2CapDETR
from ..models.stored_settings import (
    SETTINGS_KEY,
    WrongCheckpointError,
    check_tensors,
    check_weights,
    naming,
)
from .authors import translate

_FIRST_LAYER = "detector.tokenizer.mlp_module.layer0.conv.weight"
_EMBEDDING = "captioner.transformer.transformer.wte.weight"
# For a file without arguments: the inputs that the first layer's width leaves no doubt about.
_FEATURES_BY_WIDTH = {
    3: [],
    4: ["height"],
    10: ["color", "normal", "height"],
    135: ["normal", "multiview", "height"],
    138: ["color", "normal", "multiview", "height"],
}


def is_authors_checkpoint(checkpoint: Mapping[str, Any]) -> bool:
    return isinstance(checkpoint.get("model"), Mapping) and _FIRST_LAYER in checkpoint["model"]


def convert_checkpoint(
    source: str | Path, destination: str | Path, vocabulary: str | Path | None
) -> Vote2CapDETR:
    """Convert either version, whole or detector only. Every weight must find its place."""
    if Path(source).resolve() == Path(destination).resolve():
        raise InputError(f"{source}: converting it in place would lose the original.")
    checkpoint = read_checkpoint(source)
    with naming(source):
        if not is_authors_checkpoint(checkpoint):
            raise WrongCheckpointError("not a checkpoint of the authors' Vote2Cap-DETR program.")
        check_tensors(checkpoint["model"])
        model = _build_model(checkpoint)
        weights = translate(checkpoint["model"])
        if model.caption_head:
            _give_vocabulary(model, len(checkpoint["model"][_EMBEDDING]), vocabulary)
        own = model.state_dict()
        optional = (SETTINGS_KEY, "num_batches_tracked")
        weights = {name: own[name] for name in own if name.endswith(optional)} | weights
        check_weights(weights, own)
        model.load_state_dict(weights)
    content = {"meta": {"dataset_meta": model.dataset_meta}, "state_dict": model.state_dict()}
    torch.save(content, buffer := BytesIO())  # torch's own writer would not name a full disk
    with atomic_path(destination) as partial:
        partial.write_bytes(buffer.getbuffer())
    return model


def _build_model(checkpoint: Mapping[str, Any]) -> Vote2CapDETR:
    plus_plus = any(name.startswith("detector.revoting_module.") for name in checkpoint["model"])
    base = packaged_configs() / "_base_" / ("model_pp.py" if plus_plus else "model.py")
    settings = read_config(base).model
    settings.data_preprocessor.features = _features(checkpoint)
    if _EMBEDDING not in checkpoint["model"]:
        settings.caption_head = None
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        return MODELS.build(settings)


def _features(checkpoint: Mapping[str, Any]) -> list[str]:
    if "args" in checkpoint:
        names = ("color", "normal", "multiview", "height")
        return [name for name in names if getattr(checkpoint["args"], f"use_{name}", False)]
    width = checkpoint["model"][_FIRST_LAYER].shape[1]
    if width not in _FEATURES_BY_WIDTH:
        raise WrongCheckpointError(
            f"has no `args`, and its {width} input channels could be colours or normals."
        )
    return _FEATURES_BY_WIDTH[width]


def _give_vocabulary(model: Vote2CapDETR, size: int, path: str | Path | None) -> None:
    if path is None:
        raise WrongCheckpointError("holds a captioner: name its words with --vocabulary FILE.")
    vocabulary = read_vocabulary(path)
    if len(vocabulary) != size:
        raise WrongCheckpointError(f"knows {size} words, but {path} has {len(vocabulary)}.")
    assert model.caption_head
    model.caption_head.set_vocabulary(vocabulary)
