"""Given an array, mmdet3d's `inference_detector` rewrites the model's first transform for good.

The next call with a path then fails, so each call gets its own copy of the config.
"""

from copy import deepcopy
from functools import wraps
from typing import Any

from mmdet3d import apis

_inference_detector = apis.inference_detector


@wraps(_inference_detector)
def inference_detector(model: Any, pcds: Any) -> Any:
    config, model.cfg = model.cfg, deepcopy(model.cfg)
    try:
        return _inference_detector(model, pcds)
    finally:
        model.cfg = config


apis.inference_detector = inference_detector
