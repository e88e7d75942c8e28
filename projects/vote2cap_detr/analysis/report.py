"""report.html: one file that needs no network and runs no script."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import chain
from math import isnan
from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined

from ..io.files import atomic_path
from ..visualization.fonts import font_rule
from ..visualization.scene import as_prose
from .assessment import Assessment
from .bootstrap import Estimate
from .breakdowns import by_class, by_size, variety
from .examples import most_changed, worst
from .losses import CIDER, find_losses
from .pictures import RUN_COLORS, draw_objects

RUN_NAMES = "AB"


def write_report(
    path: Path, runs: Sequence[Assessment], scores: Mapping[str, list[Estimate]], notes: list[str]
) -> None:
    """`scores` are the `estimates` of each key. `notes` are shown, and may be added to."""
    losses = [find_losses(run) if CIDER in run.scores else None for run in runs]
    examples = (most_changed(*runs) if len(runs) == 2 else {}) | worst(runs[0], losses[0])
    pictures = draw_objects(chain(*examples.values()), runs, notes.append)

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"percent": percent, "prose": lambda text: as_prose(text.split())}
    page = environment.from_string(_part("report.html")).render(
        runs=dict(zip(RUN_NAMES, runs, strict=False)),
        colors=dict(zip(RUN_NAMES, RUN_COLORS, strict=True)),
        notes=notes,
        scores=scores,
        losses={
            name: {cause: np.nanmean(values) for cause, values in each._asdict().items()}
            for name, each in zip(RUN_NAMES, losses, strict=False)
            if each
        },
        classes=[by_class(run) for run in runs],
        sizes=[by_size(run) for run in runs],
        varieties=_varieties(runs),
        examples=examples,
        pictures=pictures,
        ciders={name: run.values(CIDER) for name, run in zip(RUN_NAMES, runs, strict=False)},
    )
    page = page.replace("</style>", f"{_part('report.css')}{font_rule(page)}</style>", 1)
    with atomic_path(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def percent(value: float, digits: int = 1, sign: str = "") -> str:
    return "–" if isnan(value) else f"{100 * value:{sign}.{digits}f}".replace("-", "−")


def _varieties(runs: Sequence[Assessment]) -> dict[str, object]:
    """Over the described objects that a run has captioned, beside one reference of each."""
    found: dict[str, object] = {}
    for name, run in zip(RUN_NAMES, runs, strict=False):
        pairs = zip(run.objects, run.findings, strict=True)
        spoken = [x.match.caption for each, x in pairs if each.references and x.outcome != "missed"]
        if run.scores:
            found[name] = variety([caption.split() for caption in spoken])
    references = [each.references[0] for each in runs[0].objects if each.references]
    return found and found | {"References": variety(references)}


def _part(name: str) -> str:
    return (files(__package__) / "web" / name).read_text(encoding="utf-8")
