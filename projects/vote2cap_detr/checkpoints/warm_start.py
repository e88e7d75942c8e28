"""Starting to train from the weights of a model that is not quite the same."""

import logging
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from mmengine.logging import print_log
from torch import Tensor, nn

from ..errors import some_of
from .contents import (
    SETTINGS_KEY,
    Weights,
    WrongCheckpointError,
    check_tensors,
    read_settings,
    read_words,
    under,
)
from .fit import check_classes, check_settings, check_weights, differences

Rows = Sequence[Hashable]  # what each row of a weight stands for


def adopt_words(model: Any, saved: Weights) -> None:
    """Put a checkpoint's words into the captioner's vocabulary, ahead of the others."""
    words, head = read_words(saved), model.caption_head
    if words and head and not words.ids.keys() <= head.vocabulary.ids.keys():
        head.set_vocabulary(words.extended(head.vocabulary.words))


def warm_start(
    model: Any, saved: Weights, part: str = "", prefix: str | None = None
) -> dict[str, Tensor]:
    """The model's state dict, with all of `saved` that fits. It logs what does not.

    Args:
        part: The dotted name of the only module to fill. Its weights may be any program's.
        prefix: That module's name in `saved`.
    """
    own_prefix, prefix = _dotted(part), _dotted(part if prefix is None else prefix)
    check_tensors(saved)
    rows: dict[str, tuple[Rows, Rows]] = {}
    if not part or (prefix == own_prefix and SETTINGS_KEY in saved):
        _check_settings(model, saved, own_prefix)
        if "caption_head.".startswith(own_prefix):
            adopt_words(model, saved)
        rows = dict(_named_rows(model, saved, own_prefix))
    saved = {own_prefix + name: value for name, value in under(prefix, saved).items()}
    if not saved:
        raise WrongCheckpointError(f"has no weights under {prefix!r}.")

    state = model.state_dict()
    own = {name: value for name, value in _weights(state).items() if name.startswith(own_prefix)}
    saved = _weights(saved)
    fitted = {name: _fit(saved[name], own[name], rows.get(name)) for name in own if name in saved}
    loaded = {name: value for name, value in fitted.items() if value is not None}
    changes = {
        "new": [name for name in own if name not in saved],
        "dropped": [name for name in saved if name not in own],
        "resized, so new": [name for name in fitted if name not in loaded],
        "resized by name": [name for name in loaded if name in rows],
    }
    _check_parts(saved, own, loaded, part)
    _check_frozen_parts(model, saved, own, [*chain(*changes.values())])
    for change, names in changes.items():
        if names:
            others = [name for name in (*own, *saved) if name not in names]
            _report(f"{change}: {some_of(_modules(names, others))}")
    return state | loaded


def _dotted(name: str) -> str:
    return name and f"{name.removesuffix('.')}."


def _weights(state: Weights) -> dict[str, Tensor]:
    return {name: value for name, value in state.items() if not name.endswith(SETTINGS_KEY)}


def _check_settings(model: Any, saved: Weights, prefix: str) -> None:
    theirs = read_settings(saved)
    scope = (prefix, "data_preprocessor.") if prefix.startswith("encoder.") else prefix
    found = [each for each in differences(theirs, model.settings) if each.name.startswith(scope)]
    check_settings(found, partial(_is_trained, model))
    if "bbox_head.".startswith(prefix) and theirs["classes"] != model.settings["classes"]:
        if not _is_trained(model, "bbox_head"):
            check_classes(theirs, model.settings)
        if not any(hasattr(module, "class_rows") for module in model.bbox_head.modules()):
            message = "The classes differ, and without `class_rows` the head cannot match them."
            print_log(message, "current", logging.WARNING)


def _is_trained(model: nn.Module, name: str) -> bool:
    """Of a weight, or else of the nearest module with weights on the way to this dotted name."""
    weights = dict(model.named_parameters())
    while name not in weights:
        if below := [each for key, each in weights.items() if key.startswith(_dotted(name))]:
            return any(each.requires_grad for each in below)
        name = name.rpartition(".")[0]
    return weights[name].requires_grad


def _named_rows(model: Any, saved: Weights, prefix: str) -> Iterator[tuple[str, tuple[Rows, Rows]]]:
    """Their rows and ours, of each weight whose rows are classes or words that have changed."""
    classes = (read_settings(saved)["classes"], model.settings["classes"])
    theirs, ours = (tuple(name.casefold() for name in each) for each in classes)
    labels = {"class_rows": ("classes", theirs, ours)}
    if model.caption_head and (words := read_words(saved)):
        labels["word_rows"] = ("words", words.words, model.caption_head.vocabulary.words)
    for method, (noun, theirs, ours) in labels.items():
        for path, module in model.named_modules():
            rows_of = getattr(module, method, None)
            if rows_of and theirs != ours and _dotted(path).startswith(prefix):
                _report_labels(noun, {*theirs}, {*ours})
                for name, rows in rows_of(theirs).items():
                    yield _dotted(path) + name, (rows, rows_of(ours)[name])


def _report_labels(noun: str, theirs: set[str], ours: set[str]) -> None:
    for change, names in (("new", ours - theirs), ("dropped", theirs - ours)):
        if names:
            _report(f"{change} {noun} ({len(names)}): {some_of(sorted(names))}")


def _fit(saved: Tensor, own: Tensor, rows: tuple[Rows, Rows] | None) -> Tensor | None:
    if rows is None:
        return saved if saved.shape == own.shape else None
    theirs, ours = rows
    if saved.shape != (len(theirs), *own.shape[1:]):
        return None
    places = {label: place for place, label in enumerate(theirs)}
    kept = [place for place, label in enumerate(ours) if label in places]
    result = own.clone()
    result[kept] = saved[[places[ours[place]] for place in kept]].to(own)
    return result


def _check_parts(saved: Weights, own: Weights, loaded: Weights, part: str) -> None:
    """A part may grow or shrink, but most of the smaller of its two forms must carry over."""
    sizes: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for column, weights in enumerate((saved, own, loaded)):
        for name, value in weights.items():
            sizes[part or name.partition(".")[0]][column] += value.numel()
    for name, (theirs, ours, fitting) in sizes.items():
        if 2 * fitting < min(theirs, ours):
            raise WrongCheckpointError(
                f"its {name} does not fit the config's: only {fitting / min(theirs, ours):.0%} of "
                "the weights do. To start one part from it, give that part an init_cfg."
            )


def _check_frozen_parts(model: nn.Module, saved: Weights, own: Weights, changed: list[str]) -> None:
    """They cannot adapt. A frozen captioner may be missing, since nothing then uses it."""
    if not under("caption_head.", saved):
        changed = [name for name in changed if not name.startswith("caption_head.")]
    frozen = [name for name in changed if not _is_trained(model, name)]
    try:
        check_weights(*({k: each[k] for k in frozen if k in each} for each in (saved, own)))
    except WrongCheckpointError as error:
        raise WrongCheckpointError(f"{error} This stage freezes that part.") from None


def _modules(names: list[str], others: list[str]) -> list[str]:
    """The outermost modules that hold these weights alone, with `*` for several layers' numbers."""
    mixed = {parent for name in others for parent in _parents(name)}
    alike: defaultdict[str, set[str]] = defaultdict(set)
    for name in names:
        module = next((parent for parent in _parents(name) if parent not in mixed), name)
        alike[re.sub(r"\.\d+(?=\.)", ".*", module)].add(module)
    return [pattern if len(found) > 1 else next(iter(found)) for pattern, found in alike.items()]


def _parents(name: str) -> list[str]:
    return [name[: dot.start()] for dot in re.finditer(r"\.", name)]


def _report(message: str) -> None:
    print_log(f"Warm start, {message}", "current", logging.INFO)
