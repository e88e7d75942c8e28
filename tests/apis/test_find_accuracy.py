import pytest
import torch
from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData

from tests.commands import vote2cap
from vote2cap_detr.apis.find_accuracy import score_picks
from vote2cap_detr.io.files import read_json
from vote2cap_detr.ops.boxes import to_depth_boxes


def cubes_at(*places):
    return to_depth_boxes(torch.tensor([[x, 0, 0, 1, 1, 1.0] for x in places]))


@pytest.fixture
def sample():
    """Of two chairs the first is found, and the second loosely. The table is missed."""
    truths = InstanceData(
        bboxes_3d=cubes_at(0, 3, 6),
        labels_3d=torch.tensor([0, 0, 1]),
        descriptions=[[["a"]], [["b"], ["c"]], [["d"]]],
    )
    found = InstanceData(
        bboxes_3d=cubes_at(0, 3.5),
        labels_3d=torch.tensor([0, 0]),
        scores_3d=torch.ones(2),
        sentence_fits=torch.tensor([[-1.0, -1, -9, -1], [-2, -2, -1, -2]]),
    )
    return Det3DDataSample(gt_instances_3d=truths, pred_instances_3d=found)


def test_a_case_worked_by_hand(sample):
    assert score_picks(sample) == [
        (True, [1, 0.5, 1, 1, 0.5, 1]),
        (True, [0, 0.5, 1, 0, 0, 0]),
        (True, [1, 0.5, 1, 0, 0, 0]),
        (False, [0] * 6),
    ]


def test_without_objects_every_description_is_a_miss(sample):
    sample.pred_instances_3d = sample.pred_instances_3d[:0]
    assert [chances for _, chances in score_picks(sample)] == [[0] * 6] * 4


def test_the_command_tries_every_description_of_a_split(config, whole_run, rooms, capsys):
    vote2cap("score-find", config, whole_run / "final.pth", "--oracle")
    scans = read_json(rooms / "scanrefer_val.json")["data_list"]
    count = sum(len(item["descriptions"]) for scan in scans for item in scan["objects"])
    printed = capsys.readouterr().out
    assert f"all: {count} descriptions" in printed
    assert "100.0%  best possible at 0.5" in printed
