"""Three things that mmengine would get wrong, without a word, as it merges a child config.

It copies `data_root` into the data sets before a child can change it. It uses up a stage's
`_delete_` on the base's stage, and so lets the top level back in. And it cannot know that a base's
stage outranks the child's top level.
"""

import logging
from collections.abc import Callable, Iterator
from functools import reduce
from operator import eq, getitem, is_
from typing import Any

from mmengine.config import Config
from mmengine.logging import print_log

Keys = tuple[str, ...]

_merge = Config._merge_a_into_b


def _merge_child(child: Any, base: Any, allow_list_keys: bool = False) -> Any:
    if not (isinstance(child, dict) and isinstance(base, dict)):
        return _merge(child, base, allow_list_keys)
    if "data_root" in child and "data_root" in base and _is_ours({**child, **base}):
        roots = base["data_root"], child["data_root"]
        # In the child, the same text may be meant, but the very same object came from `_base_`.
        child, base = _with_root(child, *roots, is_), _with_root(base, *roots, eq)
    if not isinstance(base.get("stages"), dict):
        return _merge(child, base, allow_list_keys)

    own = dict(_entries(child))
    if not allow_list_keys:  # a file, and not options, which hold in every stage
        _point_out_outranked(own, base)
    merged = _merge(child, base, allow_list_keys)
    for keys, value in own.items():
        if keys[0] == "stages" and len(keys) > 3 and keys[-1] == "_delete_":
            reduce(getitem, keys[:-1], merged)["_delete_"] = value
    return merged


def _is_ours(config: dict) -> bool:
    """It has stages, or only describes our data sets."""
    has_split = any(keys[-2:] == ("dataset", "split") for keys, _ in _entries(config))
    return has_split or "stages" in config or "stage" in config


def _entries(config: dict, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _entries(value, (*keys, key))
        else:
            yield (*keys, key), value


def _with_root(value: Any, old: str, new: str, same: Callable[[Any, Any], bool]) -> Any:
    if isinstance(value, list):
        return [_with_root(item, old, new, same) for item in value]
    if not isinstance(value, dict):
        return value
    result = type(value)({key: _with_root(item, old, new, same) for key, item in value.items()})
    if same(result.get("data_root"), old):
        result["data_root"] = new
    return result


def _point_out_outranked(own: dict[Keys, Any], base: dict) -> None:
    for (stage, *keys), value in _entries(base["stages"]):
        if own.get(tuple(keys), value) != value and ("stages", stage, *keys) not in own:
            name = ".".join(map(str, keys))
            message = (
                f"Stage {stage} keeps its own {name}. To change it, set stages.{stage}.{name}."
            )
            print_log(message, "current", logging.WARNING)


Config._merge_a_into_b = staticmethod(_merge_child)
