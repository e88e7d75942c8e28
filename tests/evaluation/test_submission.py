import json
from zipfile import ZipFile

import numpy as np
import pytest

from tests.evaluation.samples import CLASSES, cube, evaluate, predicted, sample, true
from vote2cap_detr.datasets.prepared import SCANNET_CLASSES
from vote2cap_detr.errors import InputError
from vote2cap_detr.evaluation import SubmissionWriter


def unlabelled(scan_id, boxes, captions, classes=SCANNET_CLASSES, **fields):
    return sample(predicted(boxes, captions, classes=classes, **fields), true([]), scan_id, False)


def test_the_zip_follows_the_benchmarks_format(tmp_path):
    samples = [
        unlabelled("a", [[1, 2, 3, 2, 4, 6]], ["a chair"], scores=[0.75]),
        unlabelled("b", [], []),
    ]
    assert evaluate(samples, "SubmissionWriter", SCANNET_CLASSES, out_file=tmp_path / "s.zip") == {}
    with ZipFile(tmp_path / "s.zip") as archive:
        assert archive.namelist() == ["pred.json"]
        content = json.loads(archive.read("pred.json"))
    corners = [[2, 2, 0, 0, 2, 2, 0, 0], [4, 0, 0, 4, 4, 0, 0, 4], [6, 6, 6, 6, 0, 0, 0, 0]]
    assert content["a"] == [
        {
            "caption": "sos a chair eos",
            "box": np.transpose(corners).tolist(),
            "sem_prob": [1] + [0] * 17,
            "obj_prob": [0.25, 0.75],
        }
    ]
    assert [(item["caption"], item["obj_prob"]) for item in content["b"]] == [("sos eos", [1, 0])]


@pytest.mark.parametrize(("count", "warnings"), [(97, 0), (96, 1)])
def test_other_scans_than_the_test_split_are_warned_of(count, warnings, tmp_path, monkeypatch):
    warned = []
    monkeypatch.setattr(SubmissionWriter, "warn", warned.append)
    samples = [unlabelled(f"scan{index}", [cube(0)], ["a"]) for index in range(count)]
    evaluate(samples, "SubmissionWriter", SCANNET_CLASSES, out_file=tmp_path / "s.zip")
    assert len(warned) == warnings


@pytest.mark.parametrize(
    ("name", "classes", "captions", "score", "cause"),
    [
        ("s.json", SCANNET_CLASSES, ["a"], 1, "must end in .zip"),
        ("s.zip", CLASSES, ["a"], 1, "needs the classes"),
        ("s.zip", SCANNET_CLASSES, None, 1, "needs captions"),
        ("s.zip", SCANNET_CLASSES, ["a"], 2, r"is not written: a: \[0\].obj_prob\[0\]: should be"),
    ],
)
def test_an_invalid_submission_is_not_written(name, classes, captions, score, cause, tmp_path):
    samples = [unlabelled("a", [cube(0)], captions, classes, scores=[score])]
    with pytest.raises(InputError, match=cause):
        evaluate(samples, "SubmissionWriter", classes, out_file=tmp_path / name)
    assert not list(tmp_path.iterdir())
