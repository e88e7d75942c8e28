"""From files of predictions to objects.csv and report.html."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from terminaltables import AsciiTable

from ..scoring.offline import read_run
from ..text.scorers import CAPTION_METRICS, CaptionScorer
from .assessment import Assessment, assess
from .bootstrap import Estimate, estimates, measures
from .report import RUN_NAMES, percent, write_report
from .spreadsheet import write_spreadsheet


def analyze(
    run: str | Path,
    other_run: str | Path | None = None,
    *,
    data_root: str | Path,
    out_dir: str | Path,
    source: str | None = None,
    split: str | None = None,
    metrics: Sequence[str] = CAPTION_METRICS,
) -> dict[str, list[Estimate]]:
    """Write `objects.csv` and `report.html`, and print the scores with their 95 % intervals.

    A run is a predictions.json, a pred.json or its zip, or a folder that holds one. For each key
    that the runs share, this gives the estimate of each, and for two that of `run` less the other.
    """
    scorer, data_root, out_dir = CaptionScorer(metrics), Path(data_root), Path(out_dir)
    read = [read_run(Path(run), data_root, source, split)]
    if other_run:
        first = read[0].provenance
        read.append(read_run(Path(other_run), data_root, first["source"], first["split"]))
    out_dir.mkdir(parents=True, exist_ok=True)

    runs = assess(read, scorer)
    by_run = [measures(each) for each in runs]
    shared = [key for key in by_run[0] if key in by_run[-1]]
    scores = {key: estimates(*(each[key] for each in by_run)) for key in shared}
    notes = _notes(runs)
    write_report(out_dir / "report.html", runs, scores, notes)
    write_spreadsheet(out_dir / "objects.csv", runs)
    print(_table(runs, scores), *notes, sep="\n")
    print(f"Wrote {out_dir / 'report.html'} and objects.csv")
    return scores


def _notes(runs: Sequence[Assessment]) -> list[str]:
    """Those that hold for only one of two runs name it."""
    common = [note for note in runs[0].notes if note in runs[-1].notes]
    if len({all(len(x.proposals) == len(x.objects) for x in each.run.scans) for each in runs}) > 1:
        common.append(
            "Only one run has proposals beyond its captioned objects, which raise its mAP."
        )
    named = zip(RUN_NAMES, runs, strict=False)
    return common + [f"{name}: {x}" for name, run in named for x in run.notes if x not in common]


def _table(runs: Sequence[Assessment], scores: Mapping[str, list[Estimate]]) -> str:
    rows = [["", *(RUN_NAMES[0] if len(runs) == 1 else [*RUN_NAMES, " − ".join(RUN_NAMES)])]]
    for key, row in scores.items():
        rows.append([key, *(f"{percent(x.value, 2)} ± {percent(x.margin, 2)}" for x in row)])
    table = AsciiTable(rows)
    table.justify_columns = dict.fromkeys(range(1, 4), "right")
    named = zip(RUN_NAMES, runs, strict=False)
    legend = [f"{name}: {run.run.provenance['predictions']}" for name, run in named]
    return "\n".join([*legend, "Scores with their 95 % intervals, × 100", table.table])
