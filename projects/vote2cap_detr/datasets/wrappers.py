"""Seeing through mmengine's `ConcatDataset` and `RepeatDataset`, and through their configs."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from mmdet3d.registry import DATASETS
from mmengine.config import Config

from ..errors import SettingError
from ..parts import accepted_arguments, registered
from ..text.vocabulary import Sentence, Vocabulary

DatasetConfig = MutableMapping[str, Any]


def unwrapped(dataset: Any) -> Iterator[Any]:
    """The data sets that read files. It takes a data set, or the config of one."""
    attributes = dataset if isinstance(dataset, MutableMapping) else vars(dataset)
    if not (inner := _wrapped(attributes)):
        yield dataset
    for each in inner:
        yield from unwrapped(each)


def _wrapped(attributes: DatasetConfig) -> list[Any]:
    return [attributes["dataset"]] if "dataset" in attributes else attributes.get("datasets", [])


def pass_options_inwards(config: DatasetConfig) -> None:
    """Hand what a wrapper does not take to what it wraps, where stages and flags expect a key."""
    inner, wrapper = _wrapped(config), registered(config.get("type"), DATASETS)
    if inner and wrapper:
        own = {"type", *accepted_arguments(wrapper)}
        options = {key: config.pop(key) for key in list(config) if key not in own}
        if options.keys() >= {"data_root", "split", "pipeline"}:
            raise SettingError(
                f"{wrapper.__name__} has inherited the keys of the data set that it replaces. "
                "Give it _delete_=True."
            )
        for each in inner:
            each.update(Config._merge_a_into_b(options, each, allow_list_keys=True))
            pass_options_inwards(each)


def descriptions_of(dataset: Any) -> list[list[Sentence]]:
    """The descriptions of each described object, once however often it is repeated."""
    return [texts for each in unwrapped(dataset) for texts in each.descriptions()]


def vocabulary_of(dataset: Any) -> Vocabulary:
    described = (each for each in unwrapped(dataset) if each.descriptions())
    return Vocabulary().extended(word for each in described for word in each.vocabulary().words)
