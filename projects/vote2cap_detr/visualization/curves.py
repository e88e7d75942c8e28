"""Losses, reward and validation metrics of training runs, with their stages end to end."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import accumulate
from os.path import commonpath
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from ..errors import InputError
from ..io.files import atomic_path

DEFAULT_KEYS = ("loss", "loss_*", "reward", "lr", "mAP_*", "CIDEr_0.??")
_FORMATS = (".png", ".pdf", ".svg")
_LOGS = "*/vis_data/scalars.json"  # a folder, named by the time, for each start or resumption
_COLUMNS = 3

Curve = dict[int, float]  # by iteration
Stage = dict[str, Curve]  # by key
Run = dict[str, Stage]  # by stage name, in the order of training


def plot_logs(
    work_dirs: Sequence[str | Path], out_file: str | Path, keys: Sequence[str] = DEFAULT_KEYS
) -> None:
    """Draw a panel for each logged key that matches one of the shell patterns `keys`."""
    if Path(out_file).suffix.lower() not in _FORMATS:
        raise InputError(f"{out_file}: the name must end in one of {', '.join(_FORMATS)}.")
    folders = [Path(folder).resolve() for folder in work_dirs]
    parent = commonpath([folder.parent for folder in folders])
    runs = {str(folder.relative_to(parent)): read_run(folder) for folder in folders}
    logged = sorted({key for run in runs.values() for stage in run.values() for key in stage})
    chosen = [key for pattern in keys for key in logged if fnmatchcase(key, pattern)]
    if not chosen:
        raise InputError(f"No logged key matches {', '.join(keys)}. There are {', '.join(logged)}.")
    with matplotlib.rc_context({"text.parse_math": False}), atomic_path(out_file) as partial:
        draw_curves(runs, list(dict.fromkeys(chosen))).savefig(partial, dpi=130)


def read_run(work_dir: Path) -> Run:
    """The logs of a run, or of one stage of it."""
    logs = sorted(work_dir.glob(f"*/{_LOGS}")) or sorted(work_dir.glob(_LOGS))
    run: Run = {}
    for log in sorted(logs, key=lambda log: log.parents[1].name):
        if newer := _read_log(log):
            # Resuming repeats the iterations since the last checkpoint, and the new ones count.
            restart = min(min(curve) for curve in newer.values())
            older = run.get(log.parents[2].name, {})
            merged = {
                key: {step: value for step, value in older.get(key, {}).items() if step < restart}
                | newer.get(key, {})
                for key in older | newer
            }
            run[log.parents[2].name] = {key: curve for key, curve in merged.items() if curve}
    if not run:
        raise InputError(f"{work_dir}: has no training log, such as <stage>/{_LOGS}.")
    return run


def _read_log(path: Path) -> Stage:
    stage: Stage = defaultdict(dict)
    *lines, _unfinished = path.read_bytes().split(b"\n")  # a killed run leaves half a line
    step = 0
    for number, line in enumerate(lines, start=1):
        try:
            record = json.loads(line)
            # LoggerHook may number validations by epoch; they belong at the latest iteration.
            step = max(step, record.pop("step"))
            for key, value in record.items():
                stage[key][step] = float(value)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: line {number} is not a record of scalars.") from error
    return stage


def draw_curves(runs: Mapping[str, Run], keys: Sequence[str]) -> Figure:
    lengths: dict[str, int] = {}
    for run in sorted(runs.values(), key=len, reverse=True):  # the fullest gives the order
        for name, stage in run.items():
            lengths[name] = max(lengths.get(name, 1), *map(max, stage.values()))
    starts = dict(zip(lengths, accumulate(lengths.values(), initial=0), strict=False))

    columns = min(_COLUMNS, len(keys))
    rows = math.ceil(len(keys) / columns)
    figure = Figure(figsize=(4.5 * columns, 2.8 * rows + 0.6), layout="constrained")
    for position, key in enumerate(keys, start=1):
        axes = figure.add_subplot(rows, columns, position)
        axes.set_title(key, loc="left", fontweight="bold")
        for colour, run in enumerate(runs.values()):
            for name, stage in run.items():
                if curve := stage.get(key):
                    steps = [starts[name] + step for step in curve]
                    marker = "." if len(curve) < 50 else ""
                    axes.plot(steps, list(curve.values()), f"C{colour}", marker=marker, linewidth=1)
        shown = (name for name in lengths if any(key in run.get(name, ()) for run in runs.values()))
        _mark_stages(axes, {name: (starts[name], lengths[name]) for name in shown})
    handles = [Line2D([], [], color=f"C{colour}") for colour in range(len(runs))]
    figure.legend(handles, list(runs), loc="outside upper left", ncols=columns, frameon=False)
    figure.supxlabel("iteration, counted through the stages", fontsize="medium")
    return figure


def _mark_stages(axes: Axes, spans: Mapping[str, tuple[int, int]]) -> None:
    """Name and divide the stages, each given by its start and length."""
    edges = [edge for start, length in spans.values() for edge in (start, start + length)]
    for edge in edges[1:-1]:
        axes.axvline(edge, color="0.6", linewidth=0.8, linestyle="--")
    axes.set_xlim(edges[0], edges[-1])
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(axis="y", color="0.92")
    top = axes.secondary_xaxis("top")
    top.set_xticks([start + length / 2 for start, length in spans.values()], list(spans))
    top.tick_params(length=0, labelcolor="0.4")
