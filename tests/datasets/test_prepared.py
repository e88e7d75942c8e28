import json

import pytest

from vote2cap_detr.datasets.prepared import read_index
from vote2cap_detr.errors import InputError

OBJECT = dict(object_id=7, label=1, box=[0, 1, 2, 0.5, 0.5, 1], descriptions=[["a", "bed"]])
SCAN = dict(scan_id="hall", num_points=9, labelled=True, objects=[OBJECT])
METAINFO = dict(format_version=1, classes=["chair", "bed"])


def read(tmp_path, scan, metainfo=METAINFO):
    (tmp_path / "index.json").write_text(json.dumps(dict(metainfo=metainfo, data_list=[scan])))
    return read_index(tmp_path / "index.json")


def test_unknown_keys_are_left_out(tmp_path):
    index = read(tmp_path, SCAN | {"lidar_points": {}})
    assert index == dict(metainfo=METAINFO, data_list=[SCAN])


def test_another_version_is_named_whatever_else_differs(tmp_path):
    with pytest.raises(InputError, match=r"index\.json: .*format version 2, not 1"):
        read(tmp_path, "hall", dict(format_version=2))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_points": 0}, "num_points: a scan has 1 to 100,000,000 points, not 0"),
        ({"num_points": "9"}, "num_points: should be a valid integer (found '9')"),
        ({"labelled": 1}, "labelled: should be a valid boolean (found 1)"),
        ({"objects": [{}]}, "objects[0].object_id is missing"),
        (
            {"objects": [OBJECT, OBJECT | {"label": 2}]},
            "objects[1].label: must number one of the 2 classes, from 0, but is 2",
        ),
        (
            {"objects": [OBJECT | {"box": [0, 0, float("nan"), 1, 1, 1]}]},
            "objects[0].box[2]: should be a finite number (found nan)",
        ),
        (
            {"objects": [OBJECT | {"descriptions": [["a", 2]]}]},
            "objects[0].descriptions[0][1]: should be a valid string (found 2)",
        ),
    ],
)
def test_a_fault_is_named_with_its_place(change, cause, tmp_path):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, SCAN | change)
    assert str(refusal.value) == f"{tmp_path / 'index.json'}: entry 0 of data_list: {cause}."
