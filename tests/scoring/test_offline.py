import json
import re
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from tests.evaluation.samples import PYTHON_METRICS, evaluate, predicted, random_samples
from vote2cap_cli import main
from vote2cap_detr.datasets.converters import convert_scanrefer
from vote2cap_detr.datasets.prepared import FORMAT_VERSION, SCANNET_CLASSES
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.files import read_json, write_json
from vote2cap_detr.ops.boxes import from_depth_boxes
from vote2cap_detr.scoring import offline

METRICS = ("AxisAlignedDetectionMetric", "DenseCaptionMetric", "BenchmarkCaptionMetric")
OBJECTS = ("scans", "scan0", "objects")
DROP = object()


@pytest.fixture
def samples(tmp_path):
    """Results whose index, predictions.json, submission.zip and pred.json are in `tmp_path`."""
    samples = random_samples(0, classes=SCANNET_CLASSES)
    samples[1].pred_instances_3d = predicted([], [], classes=SCANNET_CLASSES)
    records = []
    for result in samples:
        result.pred_proposals_3d_layer0 = result.pred_instances_3d
        truth = result.gt_instances_3d
        fields = from_depth_boxes(truth.bboxes_3d).tolist(), truth.labels_3d.tolist()
        objects = [
            dict(object_id=0, box=box, label=label, descriptions=descriptions)
            for box, label, descriptions in zip(*fields, truth.descriptions, strict=True)
        ]
        records.append(dict(scan_id=result.scan_id, num_points=1, labelled=True, objects=objects))
    metainfo = dict(format_version=FORMAT_VERSION, classes=SCANNET_CLASSES)
    write_json(tmp_path / "scanrefer_val.json", dict(metainfo=metainfo, data_list=records))
    evaluate(samples, "PredictionWriter", SCANNET_CLASSES, out_file=tmp_path / "predictions.json")
    evaluate(samples, "SubmissionWriter", SCANNET_CLASSES, out_file=tmp_path / "submission.zip")
    with ZipFile(tmp_path / "submission.zip") as archive:
        archive.extractall(tmp_path)
    return samples


def score(path):
    options = ["--data-root", str(path.parent), "--work-dir", str(path.parent), "--benchmark"]
    main(["score", str(path), *options, "--metrics", *PYTHON_METRICS])
    return read_json(path.parent / "metrics.json")


def live_scores(samples):
    scores = (evaluate(samples, name, SCANNET_CLASSES) for name in METRICS)
    return {key: value for part in scores for key, value in part.items()}


def edit(path, keys, value):
    content = read_json(path)
    parent = reduce(getitem, keys[:-1], content)
    if value is DROP:
        del parent[keys[-1]]
    else:
        parent[keys[-1]] = value(parent[keys[-1]]) if callable(value) else value
    path.write_text(json.dumps(content))


def test_predictions_give_every_metric_again(samples, tmp_path):
    scores = score(tmp_path / "predictions.json")
    assert scores == live_scores(samples)
    assert min(scores[f"{name}_0.25"] for name in ("mAP", "layer0_mAP", "CIDEr", "CIDEr_F1")) > 0


@pytest.mark.parametrize("name", ["submission.zip", "pred.json"])
def test_a_submission_scores_as_its_objects(name, samples, tmp_path):
    for result in samples:
        result.pred_proposals_3d = result.pred_instances_3d
        del result.pred_proposals_3d_layer0
    assert score(tmp_path / name) == pytest.approx(live_scores(samples))


def test_scans_outside_the_index_are_left_out(samples, tmp_path):
    edit(tmp_path / "scanrefer_val.json", ("data_list", 0), DROP)
    assert score(tmp_path / "predictions.json") == live_scores(samples[1:])


@pytest.mark.usefixtures("samples")
@pytest.mark.parametrize(
    ("name", "keys", "value", "cause"),
    [
        ("predictions.json", ("format_version",), 2, "format version 1, not 2"),
        ("predictions.json", ("format_version",), "1", "format version 1, not '1'"),
        ("predictions.json", ("classes",), lambda names: names[::-1], "its classes are"),
        ("predictions.json", ("scans",), DROP, "scans is missing"),
        ("predictions.json", ("scans", "scan2"), DROP, "lacks 1 of the 4 scans .* scan2"),
        ("predictions.json", ("scans", "scan2"), [], "scan2: must be a JSON object"),
        ("predictions.json", ("scans", "scan2", "proposals"), None, "proposals: must be a JSON"),
        ("predictions.json", ("scans", "scan2", "layers"), DROP, "number of `layers`"),
        ("predictions.json", (*OBJECTS, "scores"), DROP, "scan0: objects.scores is missing"),
        ("predictions.json", (*OBJECTS, "scores"), [], "one entry per prediction, .* 0 scores"),
        ("predictions.json", (*OBJECTS, "scores", 0), 7, r"scores\[0\]: should be less .* 7\)"),
        ("predictions.json", (*OBJECTS, "class_probs", 1), [1], r"probs\[1\]: needs 18 numbers"),
        ("predictions.json", (*OBJECTS, "boxes", 0), [0] * 7, r"boxes\[0\]: .* 6 items, not 7"),
        ("predictions.json", (*OBJECTS, "boxes", 0, 0), float("nan"), r"\[0\]\[0\]: .* finite"),
        ("predictions.json", (*OBJECTS, "boxes", 0, 0), 1e39, r"boxes\[0\]\[0\]: should be less"),
        ("predictions.json", (*OBJECTS, "boxes", 0, 0), 10**400, r"boxes\[0\]\[0\]: should be"),
        ("predictions.json", (*OBJECTS, "boxes", 0, 5), -1, "negative size"),
        ("predictions.json", (*OBJECTS, "captions"), DROP, "only some"),
        ("predictions.json", (*OBJECTS, "captions", 0), ["a"], r"captions\[0\]: .* valid string"),
        ("predictions.json", (*OBJECTS, "captions", 0), "sos a eos", "without `sos`"),
        ("pred.json", ("scan0",), [], "scan0: .* at least one prediction"),
        ("pred.json", ("scan0",), {}, "scan0: should be a valid list"),
        ("pred.json", ("scan0", 0, "caption"), "a chair", "not 'a chair'"),
        ("pred.json", ("scan0", 0, "sem_prob"), [0] * 19, r"scan0: \[0\].sem_prob: needs 18"),
        ("pred.json", ("scan0", 0, "obj_prob"), [1], "obj_prob: .* 2 items, not 1"),
        ("pred.json", ("scan0", 0, "box"), [[0] * 3] * 7, "box: .* 8 items, not 7"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(name, keys, value, cause, tmp_path):
    edit(tmp_path / name, keys, value)
    with pytest.raises(SystemExit, match=f"{name}: .*{cause}"):
        score(tmp_path / name)


@pytest.mark.usefixtures("samples")
def test_an_unlabelled_split_is_refused(tmp_path):
    unlabelled = [dict(scan_id="scan0", num_points=1, labelled=False, objects=[])]
    edit(tmp_path / "scanrefer_val.json", ("data_list",), unlabelled)
    with pytest.raises(SystemExit, match="no labelled object"):
        score(tmp_path / "pred.json")


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"other.json": "{}"}, "must hold one pred.json"),
        ({"run/pred.json": "{"}, "not valid JSON"),
        ({"pred.json": " " * 5000}, "its pred.json is larger than the limit"),
        ({str(index): "" for index in range(50)}, "zip: is larger than the limit"),
        (None, "not a readable zip"),
    ],
)
def test_a_faulty_zip_is_refused(members, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(offline, "MAX_FILE_BYTES", 1000)
    path = tmp_path / "s.zip"
    path.write_text("{}")
    if members:
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            for name, text in members.items():
                archive.writestr(name, text)
    with pytest.raises(InputError, match=cause):
        offline.read_run(path, tmp_path)


def test_a_missing_index_names_the_flags_that_choose_it(tmp_path):
    write_json(tmp_path / "pred.json", {})
    with pytest.raises(InputError, match=r"scanrefer_val\.json: .*--source and --split"):
        offline.read_run(tmp_path, tmp_path)


@pytest.mark.parametrize("name", ["predictions.json", "pred.json"])
def test_prose_scores_as_its_tokens(name, samples, tmp_path, capsys):
    tokens = score(tmp_path / name)
    assert "split into tokens" not in capsys.readouterr().out
    text = (tmp_path / name).read_text()
    (tmp_path / name).write_text(re.sub(r"(?<=red|air|ble) \.", ".", text).replace("red", "Red"))
    assert score(tmp_path / name) == tokens
    assert "split into tokens" in capsys.readouterr().out


@pytest.mark.usefixtures("samples")
def test_results_say_what_they_are_of_and_do_not_outlive_a_failure(tmp_path, capsys):
    shutil.copy(tmp_path / "scanrefer_val.json", tmp_path / "scanrefer_train.json")
    edit(tmp_path / "scanrefer_train.json", ("data_list", 0), DROP)
    assert score(tmp_path / "pred.json")["seen_in_training"] == 3 / 4
    assert "3 of the 4 scans are also in the training split" in capsys.readouterr().out
    provenance = read_json(tmp_path / "provenance.json")
    assert (provenance["predictions"], provenance["split"]) == (str(tmp_path / "pred.json"), "val")
    with pytest.raises(SystemExit):
        score(tmp_path / "absent.json")
    assert not (tmp_path / "metrics.json").exists()
    assert (tmp_path / "predictions.json").exists()


def test_a_real_submission_gets_the_benchmarks_own_scores(shared, tmp_path):
    convert_scanrefer(shared / "data/sample", shared / "data/sample", tmp_path, workers=1)
    scores = score(Path(shutil.copy(shared / "parity/benchmark_submission.zip", tmp_path)))
    keys = [f"{name}_{k}" for name in ("benchmark_mAP", "CIDEr_F1") for k in ("0.25", "0.50")]
    expected = [0.6771, 0.6616, 2.295227, 2.145194]
    assert [scores[key] for key in keys] == pytest.approx(expected, abs=5e-5)
