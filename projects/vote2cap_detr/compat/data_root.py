"""mmengine copies a config's `data_root` into its data sets before a child config can change it.

The child's value would be ignored without a word. In configs with stages, it replaces the copies.
"""

from collections.abc import Callable
from operator import eq, is_
from typing import Any

from mmengine.config import Config

_merge = Config._merge_a_into_b


def _merge_with_root(child: Any, base: Any, allow_list_keys: bool = False) -> Any:
    both = isinstance(child, dict) and isinstance(base, dict)
    if (
        both
        and "data_root" in child
        and "data_root" in base
        and {"stages", "stage"} & {*child, *base}
    ):
        roots = base["data_root"], child["data_root"]
        # In the child, the same text may be meant, but the very same object came from `_base_`.
        child, base = _with_root(child, *roots, is_), _with_root(base, *roots, eq)
    return _merge(child, base, allow_list_keys)


def _with_root(value: Any, old: str, new: str, same: Callable[[Any, Any], bool]) -> Any:
    if isinstance(value, list):
        return [_with_root(item, old, new, same) for item in value]
    if not isinstance(value, dict):
        return value
    result = type(value)({key: _with_root(item, old, new, same) for key, item in value.items()})
    if same(result.get("data_root"), old):
        result["data_root"] = new
    return result


Config._merge_a_into_b = staticmethod(_merge_with_root)
