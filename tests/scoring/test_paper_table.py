from pathlib import Path

import pytest

from vote2cap_cli import main
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.files import write_json
from vote2cap_detr.scoring.paper_table import group_runs, make_table
from vote2cap_detr.scoring.provenance import write_results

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


def test_patterns_choose_columns_in_the_files_order():
    scores = {"sofa_AP_0.50": 0.1, "sofa_AR_0.50": 0.2, "bin [big]_AP_0.50": 0.3, "mAP_0.50": 0.2}
    write_json("a/metrics.json", scores)
    table = make_table(["a"], columns=["*_AP_0.50", "mAP_0.50", "bin [big]_AP_0.50"])
    assert table.splitlines()[2] == "| a | 1 | 10.00 | 30.00 | 20.00 |"
    with pytest.raises(InputError, match=r"has \*_AP_0.75"):
        make_table(["a"], columns=["*_AP_0.75"])


@pytest.mark.parametrize(
    ("run", "name"), [("k=128=a", "k=128"), ("k=1=lr=2", "k=1"), ("lr=2", "lr=2"), ("k=a", "k")]
)
def test_names_and_paths_may_hold_an_equals_sign(run, name):
    for folder in ("a", "lr=2"):
        write_json(f"{folder}/metrics.json", {"mAP_0.50": 0.5})
    assert make_table([run]).splitlines()[2] == f"| {name} | 1 | 50.00 |"


def test_rows_say_what_sets_their_test_apart():
    val = dict(source="scanrefer", split="val", scans=4)
    write_results(Path("a"), {"mAP_0.50": 0.5}, val | dict(scans_in_training=1))
    write_results(Path("b"), {"mAP_0.50": 0.5}, val | dict(oracle=True))
    write_results(Path("c"), {"mAP_0.50": 0.5}, val | dict(split="test"))
    table = make_table(["a", "b"])
    assert "| a† | 1 | 50.00 |\n| b‡ | 1 | 50.00 |\n\n† Tested on scans that are also in" in table
    assert make_table(["a"], "latex").isascii()
    assert "| c (scanrefer test) |" in make_table(["a", "c"])
    with pytest.raises(InputError, match="different splits: scanrefer test, scanrefer val"):
        make_table(["same=a", "same=c"])
