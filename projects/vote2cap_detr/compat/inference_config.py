"""Given an array, mmdet3d's `inference_detector` rewrites the model's first transform for good.

The next call with a path then fails, so each call puts the transform back.
"""

from functools import wraps
from typing import Any

from mmdet3d import apis

_inference_detector = apis.inference_detector


@wraps(_inference_detector)
def inference_detector(model: Any, pcds: Any) -> Any:
    loader = model.cfg.test_dataloader.dataset.pipeline[0]
    kind = loader.type
    try:
        return _inference_detector(model, pcds)
    finally:
        loader.type = kind


apis.inference_detector = inference_detector
