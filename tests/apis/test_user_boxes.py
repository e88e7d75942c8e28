import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmdet3d.structures import DepthInstance3DBoxes
from scipy.spatial.transform import Rotation

from tests.commands import refusal, vote2cap
from tests.preparation.scenes import stacked
from tests.scan_files import box_room, side_by_side
from vote2cap_detr.apis.user_boxes import MAX_BOXES, read_boxes
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.files import read_json
from vote2cap_detr.ops.boxes import from_depth_boxes
from vote2cap_detr.ops.corners import box_corners
from vote2cap_detr.preparation.frame import Frame
from vote2cap_detr.preparation.options import UP_AXES

ROOM = box_room(count=4000)
PLAIN = Frame("z", 1.0, np.zeros(3))
HEADER = "x,y,z,size_x,size_y,size_z"


def column(record, key):
    return [item[key] for item in record["objects"]]


@given(st.sampled_from(UP_AXES), st.floats(-0.7, 0.7), st.integers(0, 1000))
def test_corners_in_any_order_return_to_the_boxes_that_they_came_from(up, turn, seed):
    rng = np.random.default_rng(seed)
    tilt = Rotation.from_rotvec([*rng.uniform(-0.03, 0.03, 2), 0])
    frame = Frame(up, 0.01, rng.uniform(-1e6, 1e6, 3), tilt, turn)
    boxes = np.c_[rng.uniform(-5, 5, (4, 3)), rng.choice([0.05, 1, 2], (4, 3))]
    placed = frame.to_file(boxes)
    read = read_boxes(placed.corners[:, rng.permutation(8)])
    np.testing.assert_allclose(from_depth_boxes(read.to_model(frame)), boxes, atol=1e-5)
    for name, value in vars(read.placed(frame)).items():
        np.testing.assert_allclose(value, getattr(placed, name), atol=1e-5, rtol=0)


def test_every_form_of_a_turned_box_agrees(tmp_path):
    standing = [[1, 2, 2.75, 2, 1, 0.5, np.pi / 6]]
    table, listed = tmp_path / "boxes.csv", tmp_path / "boxes.JSON"
    table.write_text("My boxes\n\nYaw deg;X;Y;Z;Size X;Size Y;Size Z\n30;1;2;3;2;1;0,5\n")
    listed.write_text(str(standing))
    for form in standing, torch.tensor(standing), DepthInstance3DBoxes(standing), table, listed:
        np.testing.assert_allclose(read_boxes(form).to_model(PLAIN).tensor, standing, atol=1e-5)


def test_a_tables_yaw_turns_about_the_axis_that_is_up(tmp_path):
    (tmp_path / "boxes.csv").write_text(f"{HEADER},yaw_rad\n0,0,0,2,0.5,1,0.3\n")
    box = read_boxes(tmp_path / "boxes.csv").to_model(Frame("y", 1.0, np.zeros(3)))
    np.testing.assert_allclose(box.tensor[0, 3:], [2, 1, 0.5, 0.3], atol=1e-6)


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([1, 1, 1, 1, 1, 1], r"must be \[K, 6\].* not \[6\]"),
        ([[1] * 6, [1] * 5], "must be numbers"),
        ([[1] * 6, [1, np.nan, 1, 1, 1, 1]], "box 2 of 2 has a number that is not finite"),
        ([[1, 1, 1, 1, 0, 1]], "box 1 of 1 has a size that is not above 0"),
        (box_corners(np.array([[1, 1, 1, 1, 0, 1]])), "box 1 of 1 has"),
        (np.random.default_rng(0).random((1, 8, 3)), "the corners of no box"),
        (np.ones((MAX_BOXES + 1, 6)), "at most 10,000"),
        ([[100, 175, 60, 100, 150, 40]], "1 of 1 boxes hold no point.* own frame and units"),
        ("missing.csv", "missing.csv: No such file"),
    ],
)
def test_bad_boxes_are_refused(inferencer, boxes, cause):
    with pytest.raises(InputError, match=cause):
        inferencer(dict(points=ROOM, boxes=boxes))


def test_what_could_be_misread_is_refused(inferencer, tmp_path):
    with pytest.raises(InputError, match=r"may have 'boxes', not .*bboxes"):
        inferencer(dict(points=ROOM, bboxes=[]))
    with pytest.raises(InputError, match="which of the 2 scans"):
        inferencer([ROOM, ROOM], boxes=[[1] * 6])
    (tmp_path / "boxes.csv").write_text(f"{HEADER},yaw\n1,1,1,1,1,1,1.5\n")
    with pytest.raises(InputError, match="yaw_deg or yaw_rad"):
        inferencer(ROOM, boxes=tmp_path / "boxes.csv")
    (tmp_path / "boxes.csv").write_text(f"scan_id,{HEADER}\na,1,1,1,1,1,1\nA,2,1,1,1,1,1\n")
    with pytest.raises(InputError, match="write the scan_id 'A' as 'a'"):
        read_boxes(tmp_path / "boxes.csv").of_scan("a")


def test_a_row_of_totals_is_no_box(tmp_path):
    rows = [f"name,{HEADER}", "bed,1,2,0,2,1,1", "desk,3,1,0,1,1,1", "Total,4,3,0,3,2,2"]
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    assert read_boxes(tmp_path / "boxes.csv").centres.tolist() == [[1, 2, 0], [3, 1, 0]]


def test_found_boxes_given_back_across_tiles_and_storeys_keep_their_captions(inferencer):
    flat = np.concatenate(side_by_side([box_room(count=4000, seed=seed) for seed in range(3)]))
    house = stacked([flat, ROOM], 4)[:, :6]  # an untrained model puts boxes under the floor
    pose = Rotation.from_euler("zx", [20, -90], degrees=True)
    house[:, :3] = 100 * pose.apply(house[:, :3]) + 5000
    options = dict(up="y", units="cm")
    (found,) = inferencer(house, **options)["predictions"]
    assert (found["storeys"], found["tiles"]) == (2, 4)
    order = np.random.default_rng(0).permutation(len(found["objects"]))
    boxes = np.array(column(found, "corners"))[order]
    (again,) = inferencer(dict(points=house, boxes=boxes), batch_size=4, **options)["predictions"]
    np.testing.assert_allclose(column(again, "corners"), boxes, atol=1e-4)
    np.testing.assert_allclose(column(again, "query_iou"), 1, atol=1e-3)
    for item, index in zip(again["objects"], order, strict=True):
        before = found["objects"][index]
        assert (item["caption"], item["storey"]) == (before["caption"], before["storey"])
        assert item["score"] == pytest.approx(before["score"], abs=1e-4)


def test_a_box_that_no_query_fits_gets_no_caption(inferencer):
    best = inferencer(ROOM)["predictions"][0]["bboxes_3d"][0]
    speck = [1, 2, 0.79, 0.02, 0.02, 0.02, 0]
    inputs = [dict(points=ROOM, boxes=boxes) for boxes in ([speck, best], [])]
    result, none = inferencer(inputs, num_captions=2, find="a chair")["predictions"]
    assert [bool(caption) for caption in result["captions"]] == [False, True]
    assert column(result, "alternatives")[0] == []
    assert result["rankings"][0]["probabilities"] == [1, 0]
    np.testing.assert_allclose(result["bboxes_3d"], [speck, best], atol=1e-5)
    assert none["objects"] == none["rankings"][0]["objects"] == []


def test_the_command_takes_a_table_for_a_folder_and_its_own_result(scans, command, capsys):
    table, out = scans / "objects.csv", scans.with_name("out")
    rows = ["b,2.5,2,1,2.5,2,1.5", "a,1,2,0.8,0.02,0.02,0.02", "a,2,2,1,3,2,1.5"]
    table.write_text("\n".join([f"scan_id,{HEADER}", *rows]))
    vote2cap(*command, "--boxes", table)
    assert "    1  The model sees no object in this box." in capsys.readouterr().out
    first = read_json(out / "a.json")
    assert column(first, "center") == [[1, 2, 0.8], [2, 2, 1]]
    assert column(read_json(out / "b.json"), "size") == [[2.5, 2, 1.5]]

    table.write_text(table.read_text().replace("b,2.5", "b,2.4"))
    vote2cap(*command, "--boxes", table)
    assert "Skipped 1 of 2" in capsys.readouterr().out
    table.unlink()
    assert "which of the 2 scans" in refusal(*command, "--boxes", out / "a.json")
    command[1] = scans / "a.npy"
    vote2cap(*command, "--boxes", out / "a.json")
    assert column(read_json(out / "a.json"), "caption") == column(first, "caption")
