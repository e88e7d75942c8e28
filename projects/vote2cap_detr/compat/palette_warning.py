"""mmdet3d's `init_model` warns when there is no palette, though it works without one."""

import warnings
from functools import wraps
from typing import Any

from mmdet3d import apis

_init_model = apis.init_model


@wraps(_init_model)
def init_model(*args: Any, **kwargs: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "palette does not exist")
        return _init_model(*args, **kwargs)


apis.init_model = init_model
