from pathlib import Path

import pytest

from vote2cap_cli import main
from vote2cap_detr.errors import InputError
from vote2cap_detr.evaluation.paper_table import group_runs, make_table
from vote2cap_detr.io.files import write_json

RUNS = {
    "runs/pp/seed0/test": {"CIDEr_0.50": 0.6, "METEOR_0.50": 0.2, "mAP_0.50": 0.5},
    "runs/pp/seed1/test": {"CIDEr_0.50": 0.7, "mAP_0.50": 0.5, "mAP_0.50_std": 0.1},
    "runs/detector_seed0/test": {"mAP_0.50": 0.25, "chair_AP_0.50": 0.125},
}


@pytest.fixture(autouse=True)
def _runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, metrics in RUNS.items():
        write_json(Path(folder, "metrics.json"), metrics)


def test_seeds_share_a_row_and_partial_means_are_withheld(capsys):
    main(["make-table", *RUNS, "./runs/pp/seed0/test/"])
    assert capsys.readouterr().out.splitlines() == [
        "| Method | Runs | C@0.5 | M@0.5 | mAP@0.5 |",
        "| --- | ---: | ---: | ---: | ---: |",
        "| pp | 2 | 65.00 ± 7.07 | – | 50.00 ± 0.00 |",
        "| detector | 1 | – | – | 25.00 |",
    ]


@pytest.mark.parametrize(
    ("runs", "sizes"),
    [
        (["w/a_seed0", "w/a-seed-12", "w/seed3_a", "w/b/SEED=1"], {"a": 3, "b": 1}),
        (["w/a/seed0", "w/a/seed1"], {"w/a": 2}),
        (["w/a", "w/a/b", "w/linseed1"], {"a": 1, "a/b": 1, "linseed1": 1}),
        (["ours=w/a", "ours=w/b", "theirs=w/a_seed0"], {"ours": 2, "theirs": 1}),
    ],
)
def test_grouping(runs, sizes):
    for run in runs:
        Path(run[run.index("w/") :]).mkdir(parents=True, exist_ok=True)
    assert {name: len(files) for name, files in group_runs(runs).items()} == sizes


@pytest.mark.parametrize(
    ("style", "row"),
    [
        ("markdown", r"| \<b\>a_b \| 5% \& \_c | 1 | 12.50 |"),
        ("latex", r"$<$b$>$a\_b $|$ 5\% \& \_c & 1 & 12.50 \\"),
    ],
)
def test_names_stay_text(style, row):
    table = make_table(["<b>a_b | 5%\n& _c=runs/detector_seed0/test"], style, ["chair_AP_0.50"])
    assert row in table.splitlines()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "JSON object"),
        ({"mAP_0.50": "0.5"}, "mAP_0.50: should be a valid number"),
        ({"mAP_0.50": True}, "valid number"),
        ({}, "has mAP_0.50"),
    ],
)
def test_faulty_metrics_are_refused(content, cause):
    write_json("bad/metrics.json", content)
    with pytest.raises(InputError, match=f"bad.*{cause}"):
        make_table(["bad"])
