"""Converting a checkpoint of the authors' program, or Scan2Cap's VoteNet."""

import logging
import re
from collections.abc import Mapping
from itertools import compress, product
from pathlib import Path
from typing import Any

from mmdet3d.registry import MODELS
from mmengine.logging import print_log
from mmengine.registry import DefaultScope

from ..checkpoints.contents import (
    SETTINGS_KEY,
    Weights,
    WrongCheckpointError,
    check_tensors,
    checkpoint_errors,
    save_weights,
)
from ..compat.checkpoint_loading import read_checkpoint
from ..errors import InputError, some_of
from ..io.configs import packaged_configs, read_config
from ..io.files import PathLike
from ..io.vocabulary import read_vocabulary
from ..models import CaptioningDetector
from . import authors, scan2cap_votenet

_CHANNELS = {"color": 3, "normal": 3, "multiview": 128, "height": 1}
# Where the arguments do not say: the usual inputs for each width of the first layer.
_FEATURES_BY_WIDTH = {
    3: [],
    4: ["height"],
    10: ["color", "normal", "height"],
    132: ["multiview", "height"],
    135: ["normal", "multiview", "height"],
    138: ["color", "normal", "multiview", "height"],
}


def is_authors_checkpoint(checkpoint: Mapping[str, Any]) -> bool:
    weights = checkpoint.get("model")
    return isinstance(weights, Mapping) and authors.FIRST_LAYER in weights


def convert_checkpoint(
    source: PathLike,
    destination: PathLike,
    vocabulary: PathLike | None = None,
    mean_sizes: PathLike | None = None,
    features: list[str] | None = None,
) -> CaptioningDetector:
    """Write `source` as one of our checkpoints. It must hold every weight that the model needs.

    Args:
        vocabulary: The words of the authors' captioner.
        mean_sizes: The sizes that VoteNet's boxes are relative to.
        features: The model's inputs beyond xyz, if the file does not record them.
    """
    if Path(source).resolve() == Path(destination).resolve():
        raise InputError(f"{source}: converting it in place would lose the original.")
    checkpoint = read_checkpoint(source)
    with checkpoint_errors(source):
        if is_authors_checkpoint(checkpoint):
            model = from_authors(checkpoint, vocabulary, features)
        elif scan2cap_votenet.FIRST_LAYER in checkpoint:
            model = _from_scan2cap(checkpoint, mean_sizes, features)
        else:
            raise WrongCheckpointError(
                "not a checkpoint of the authors' Vote2Cap-DETR program, nor Scan2Cap's VoteNet."
            )
    save_weights(model, destination)
    return model


def from_authors(
    checkpoint: Mapping[str, Any], vocabulary: PathLike | None, features: list[str] | None = None
) -> CaptioningDetector:
    """Either version, whole or detector only."""
    check_tensors(weights := checkpoint["model"])
    if features is None:
        width = weights[authors.FIRST_LAYER].shape[1]
        features = _recorded_features(checkpoint.get("args"), width)
    plus_plus = any(name.startswith("detector.revoting_module.") for name in weights)
    base = "model_pp.py" if plus_plus else "model.py"
    model = _build(base, features, captions=authors.EMBEDDING in weights)
    if model.caption_head:
        if vocabulary is None:
            raise WrongCheckpointError("holds a captioner: name its words with --vocabulary FILE.")
        words, size = read_vocabulary(vocabulary), len(weights[authors.EMBEDDING])
        if len(words) != size:
            raise WrongCheckpointError(f"knows {size} words, but {vocabulary} has {len(words)}.")
        model.caption_head.set_vocabulary(words)
    return _filled(model, authors.translate(weights))


def _from_scan2cap(
    weights: Weights, mean_sizes: PathLike | None, features: list[str] | None
) -> CaptioningDetector:
    check_tensors(weights)
    if mean_sizes is None:
        raise WrongCheckpointError(
            "holds Scan2Cap's VoteNet, whose boxes are relative to mean sizes that it does not "
            "hold. Name Scan2Cap's scannet_reference_means.npz with --mean-sizes FILE."
        )
    if features is None:
        width = weights[scan2cap_votenet.FIRST_LAYER].shape[1]
        features = ["color", "height"] if width == 7 else _features(width)
    sizes = {"bbox_head.mean_sizes": scan2cap_votenet.read_mean_sizes(mean_sizes)}
    model = _build("model_votenet.py", features, captions=False)
    return _filled(model, scan2cap_votenet.translate(weights) | sizes)


def _recorded_features(args: object, width: int) -> list[str]:
    """The width of the first layer settles what `args` leaves out."""
    recorded = args if isinstance(args, Mapping) else getattr(args, "__dict__", {})
    uses = (recorded.get(f"use_{name}") for name in _CHANNELS)
    choices = product(*([False, True] if used is None else [used] for used in uses))
    possible = (list(compress(_CHANNELS, choice)) for choice in choices)
    fitting = [names for names in possible if 3 + sum(map(_CHANNELS.__getitem__, names)) == width]
    if not fitting:
        raise WrongCheckpointError(
            f"its arguments do not fit its {width} input channels: name them with --features."
        )
    return fitting[0] if len(fitting) == 1 else _features(width)


def _features(width: int) -> list[str]:
    if width not in _FEATURES_BY_WIDTH:
        raise WrongCheckpointError(
            f"does not say what its {width} input channels are: name them with --features."
        )
    return _FEATURES_BY_WIDTH[width]


def _build(base: str, features: list[str], captions: bool) -> CaptioningDetector:
    settings = read_config(packaged_configs() / "_base_" / base).model
    settings.data_preprocessor.features = features
    if not captions:
        settings.caption_head = None
    with DefaultScope.overwrite_default_scope("mmdet3d"):
        return MODELS.build(settings)


def _filled(model: CaptioningDetector, weights: Weights) -> CaptioningDetector:
    own, optional = model.state_dict(), (SETTINGS_KEY, "num_batches_tracked")
    # One more of a numbered part, such as a ninth layer, would be another model: that is refused.
    kinds = {re.sub(r"\d+", "", name) for name in own}
    used = {name: value for name, value in weights.items() if re.sub(r"\d+", "", name) in kinds}
    model.load_state_dict({name: own[name] for name in own if name.endswith(optional)} | used)
    if unused := sorted(weights.keys() - used.keys()):
        message = f"Left out {len(unused)} tensors that the model does not use: {some_of(unused)}"
        print_log(message, "current", logging.WARNING)
    return model
