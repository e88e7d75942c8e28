"""`vote2cap analyze` on simulated runs."""

import csv
import shutil
from html.parser import HTMLParser
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from tests.commands import refusal, vote2cap
from tests.simulated_runs import simulate_run
from vote2cap_detr.analysis import analyze
from vote2cap_detr.io.files import read_json, write_json
from vote2cap_detr.scoring.offline import read_run, score_run
from vote2cap_detr.scoring.submission import write_submission
from vote2cap_detr.text.scorers import CaptionScorer

METRICS = ["CIDEr", "BLEU-4", "ROUGE-L"]
HOSTILE = '=cmd|"x",</style><img src=x onerror=alert(1)> {{ 7*7 }} 椅'


@pytest.fixture
def indexes(rooms, tmp_path):
    """The rooms without their points, which spares the pictures."""
    return shutil.copytree(rooms, tmp_path / "data", ignore=shutil.ignore_patterns("*.bin"))


def edit(path, change):
    change(content := read_json(path))
    write_json(path, content)


def test_the_columns_average_to_the_reported_scores(indexes, tmp_path):
    edit(
        indexes / "scanrefer_val.json",
        lambda index: index["data_list"][0]["objects"][0].update(descriptions=[]),
    )
    runs = [simulate_run(indexes, tmp_path / str(seed), seed) for seed in (0, 1)]
    found = analyze(*runs, data_root=indexes, out_dir=tmp_path, metrics=METRICS)
    table = pd.read_csv(tmp_path / "objects.csv")
    reported = [score_run(read_run(run, indexes), CaptionScorer(METRICS)).values for run in runs]

    for key, estimates in found.items():
        first, second = (scores[key] for scores in reported)
        assert [each.value for each in estimates] == pytest.approx([first, second, first - second])
    for prefix, scores in zip(("", "other_"), reported, strict=True):
        for key in ("CIDEr_0.25", "CIDEr_0.50", "ROUGE-L_0.50"):
            assert table[prefix + key].mean() == pytest.approx(scores[key])
    assert "BLEU-4_0.50" not in table  # the mean of sentences is not that score
    assert "sentence_BLEU-4_0.50" in table
    scans = read_json(indexes / "scanrefer_val.json")["data_list"]
    assert (
        len(table) == sum(len(scan["objects"]) for scan in scans) == table["CIDEr_0.50"].count() + 1
    )
    assert "have no picture" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_another_methods_file_is_the_same_run(indexes, tmp_path):
    run = read_run(simulate_run(indexes, tmp_path / "ours"), indexes)
    write_submission(tmp_path / "theirs.zip", run.scans, run.classes)
    with ZipFile(tmp_path / "theirs.zip") as archive:
        archive.extractall(tmp_path / "theirs")
    runs = tmp_path / "ours", tmp_path / "theirs"
    found = analyze(*runs, data_root=indexes, out_dir=tmp_path, metrics=["CIDEr"])
    assert np.abs([difference for *_, difference in found.values()]).max() < 1e-9


@pytest.mark.parametrize("with_other", [False, True])
@pytest.mark.parametrize("fault", ["detector", "finds nothing", "undescribed", "one object"])
def test_runs_with_little_to_score_get_a_report(fault, with_other, indexes, tmp_path):
    def thin(index):
        objects = [item for scan in index["data_list"] for item in scan["objects"]]
        for item in objects[fault == "one object" :]:
            item["descriptions"] = []

    def mute(predictions):
        for scan in predictions["scans"].values():
            del scan["objects"]["captions"]

    if fault in ("undescribed", "one object"):
        edit(indexes / "scanrefer_val.json", thin)
    runs = [simulate_run(indexes, tmp_path / "a", miss=fault == "finds nothing")]
    if fault == "detector":
        edit(runs[0] / "predictions.json", mute)
    runs += [simulate_run(indexes, tmp_path / "b", 1)] * with_other
    for order in {tuple(runs), tuple(runs[::-1])}:
        found = analyze(*order, data_root=indexes, out_dir=tmp_path, metrics=METRICS)
        assert "mAP_0.50" in found
        assert ("CIDEr_0.50" in found) == (fault == "finds nothing")
        assert "nan" not in (tmp_path / "report.html").read_text(encoding="utf-8").lower()


def test_a_run_of_other_scans_is_refused(indexes, tmp_path):
    options = ["--data-root", indexes, "--out-dir", tmp_path / "out"]
    assert "holds no predictions.json" in refusal("analyze", tmp_path, *options)
    simulate_run(indexes, tmp_path)
    assert "lacks 6 of the 6 scans" in refusal("analyze", tmp_path, *options, "--split", "train")


@pytest.fixture(scope="module")
def hostile(rooms, tmp_path_factory):
    """The output for two runs in which every text is markup and a formula."""
    folder = tmp_path_factory.mktemp("hostile")
    data = shutil.copytree(rooms, folder / "data")

    def poison(index):
        index["metainfo"]["classes"] = [f"{HOSTILE}{n}" for n in range(18)]
        del index["data_list"][1:]
        for item in index["data_list"][0]["objects"]:
            item["descriptions"][0][:0] = [" ", HOSTILE]

    edit(data / "scanrefer_val.json", poison)
    runs = [simulate_run(data, folder / f"<b>{seed}", seed, slip=0) for seed in (0, 1)]
    vote2cap("analyze", *runs, "--data-root", data, "--out-dir", folder, "--metrics", "CIDEr")
    return folder


def test_no_cell_is_a_formula(hostile):
    with (hostile / "objects.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert not [cell for row in rows for cell in row.values() if cell.lstrip().startswith("=")]
    assert all(row["class"].startswith(f"'{HOSTILE}") for row in rows)


def test_the_report_keeps_text_as_text_and_holds_its_pictures(hostile):
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((hostile / "report.html").read_text(encoding="utf-8"))
    assert any(text.startswith(HOSTILE) for text in texts)
    assert {"Where A gains most over B", "Where A loses most to B"}.intersection(texts)
    assert any("@font-face" in text for text in texts)
    links = [(tag, each[key][:10]) for tag, each in tags for key in each.keys() & {"src", "href"}]
    figures = [tag for tag, _ in tags].count("figure")
    assert links == [("link", "data:,"), *[("img", "data:image")] * figures]
    assert figures > 2
