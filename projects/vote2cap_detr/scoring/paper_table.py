"""Tables in the paper's columns, with the mean and spread over training seeds."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import mean, stdev
from typing import Annotated, Literal

from pydantic import FiniteFloat, Strict

from ..errors import InputError
from ..io.files import read_json
from ..io.validation import validate
from .provenance import METRICS_FILE, Provenance, read_provenance
from .scoresheet import IOU_THRESHOLDS, metric_key

Metrics = dict[str, Annotated[FiniteFloat, Strict()]]
Parts = tuple[str, ...]  # of a path

_SHORT_NAMES = {"CIDEr": "C", "BLEU-4": "B-4", "METEOR": "M", "ROUGE-L": "R"}
_DETECTION_NAMES = {"mAP": "mAP", "mAR": "AR"}
_HEADINGS = {
    metric_key(name, k): f"{short}@{k}"
    for names in (_SHORT_NAMES, _DETECTION_NAMES)
    for k in IOU_THRESHOLDS
    for name, short in names.items()
}
_SEED = re.compile(r"[-_.]seed[-_=]?\d+(?=$|[-_.])|^seed[-_=]?\d+($|[-_.])", re.IGNORECASE)
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "[": "{[}", "*": "{*}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "–": "--"}
    | {"†": r"$^\dagger$", "‡": r"$^\ddagger$"}
)
_FOOTNOTES = {
    "scans_in_training": ("†", "Tested on scans that are also in the training split."),
    "oracle": ("‡", "Captions of the true boxes."),
}


def make_table(
    runs: Sequence[str],
    style: Literal["markdown", "latex"] = "markdown",
    columns: Sequence[str] | None = None,
) -> str:
    """One row for each group of `runs`: see `group_runs`.

    Columns are keys of metrics.json, or shell patterns of them.
    """
    files = group_runs(runs)
    groups = {name: [*map(_read_metrics, own)] for name, own in files.items()}
    present = [*dict.fromkeys(key for own in groups.values() for each in own for key in each)]
    patterns = columns or [key for key in _HEADINGS if key in present] or ["mAP_0.50"]
    matched = {pattern: _matching(pattern, present) for pattern in patterns}
    if unknown := [pattern for pattern, keys in matched.items() if not keys]:
        raise InputError(f"{', '.join(runs)}: no {METRICS_FILE} has {', '.join(unknown)}.")
    columns = [*dict.fromkeys(key for keys in matched.values() for key in keys)]

    origins = {name: [*map(read_provenance, own)] for name, own in files.items()}
    splits = {name: _split_name(name, own) for name, own in origins.items()}
    footnotes = {}
    rows = [["Method", "Runs", *(_HEADINGS.get(key, key) for key in columns)]]
    for name, group in groups.items():
        label = " ".join(name.split())
        if splits[name] and len(set(splits.values()) - {""}) > 1:
            label += f" ({splits[name]})"
        for key, (mark, footnote) in _FOOTNOTES.items():
            if any(origin.get(key) for origin in origins[name]):
                label += mark
                footnotes[mark] = f"{mark} {footnote}"
        rows.append([label, str(len(group)), *(_cell(group, key) for key in columns)])
    if style == "latex":
        notes = (note.translate(_LATEX_ESCAPES) for note in footnotes.values())
        return "\n\n".join([_latex(rows), *notes])
    return "\n\n".join([_markdown(rows), *footnotes.values()])


def group_runs(runs: Sequence[str]) -> dict[str, list[Path]]:
    """Each row's name and metrics files. A run is `DIR` or `NAME=DIR`.

    Runs share a row if they have the same name or, unnamed, if their paths differ only in a seed.
    """
    given = [_split(run) for run in runs]
    seedless = {path: _without_seed(path) for name, path in given if not name}
    names = _shorten(set(seedless.values()))
    groups: dict[str, dict[Path, Path]] = {}
    for name, path in given:
        file = path / METRICS_FILE if path.is_dir() else path
        group = groups.setdefault(name or names[seedless[path]], {})
        group[file.resolve()] = file  # a run given twice counts once
    return {name: list(group.values()) for name, group in groups.items()}


def _split(run: str) -> tuple[str, Path]:
    """A name and a path may both hold `=`, so the path is the longest ending that exists."""
    starts = [0, *(sign.end() for sign in re.finditer("=(?=.)", run))]
    start = next((start for start in starts if Path(run[start:]).exists()), starts[-1])
    return run[: max(start - 1, 0)], Path(run[start:])


def _matching(pattern: str, keys: Sequence[str]) -> list[str]:
    return [pattern] if pattern in keys else [key for key in keys if fnmatchcase(key, pattern)]


def _split_name(row: str, origins: Sequence[Provenance]) -> str:
    """What a row's runs were tested on, as far as they say. A mean over splits means nothing."""
    names = {f"{each.get('source')} {each['split']}" for each in origins if "split" in each}
    if len(names) > 1:
        raise InputError(f"The runs of {row} are of different splits: {', '.join(sorted(names))}.")
    return "".join(names)


def _without_seed(path: Path) -> Parts:
    return tuple(filter(None, (_SEED.sub("", part) for part in path.parts)))


def _shorten(paths: Collection[Parts]) -> dict[Parts, str]:
    """Each path without the folders that all of several start or end with."""
    short = list(paths)
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while len(short) > 1 and min(map(len, short)) > 1 and len({p[end] for p in short}) == 1:
            short = [path[rest] for path in short]
    return {path: Path(*parts).as_posix() for path, parts in zip(paths, short, strict=True)}


def _read_metrics(path: Path) -> Metrics:
    return validate(read_json(path), Metrics, path)


def _cell(group: Sequence[Metrics], key: str) -> str:
    # A mean over only some of a row's runs would pass for one over all.
    if any(key not in metrics for metrics in group):
        return "–"
    values = [100 * metrics[key] for metrics in group]
    return f"{mean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    # An underscore within a word is not markup.
    markup = re.compile(r"[\\`*<>\[\]|&~$]|(?<![^\W_])_|_(?![^\W_])")
    header, *body = ([markup.sub(r"\\\g<0>", cell) for cell in row] for row in rows)
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def _latex(rows: Sequence[Sequence[str]]) -> str:
    header, *body = (
        " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) + r" \\" for row in rows
    )
    begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join(
        [begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    )
