"""With the parity weights, which know only the sample rooms."""

import json
from functools import cache

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from tests.preparation.scenes import stacked
from tests.scan_files import WRITERS, Z_UP_TO_Y_UP, side_by_side, turned, write_ply
from vote2cap_detr import Vote2CapInferencer
from vote2cap_detr.ops.boxes import box_iou

TURN = Rotation.from_euler("z", 30, degrees=True).as_matrix()


@pytest.fixture(scope="module")
def caption(converted_checkpoint):
    inferencer = Vote2CapInferencer(weights=converted_checkpoint("v1"), device="cpu")
    return lambda scan, **options: inferencer(scan, **options)["predictions"][0]["objects"]


@pytest.fixture(scope="module")
def room(shared):
    folder = shared / "data/sample/scannet_data"
    return cache(lambda n: np.load(folder / f"scene000{n}_00_aligned_vert.npy").astype(float))


def matches(first, second, to_first=lambda corners: corners):
    """Pairs of objects of one class at IoU 0.25, one to one."""

    def boxes(objects, move):
        corners = move(np.array([item["corners"] for item in objects]))
        low, high = corners.min(axis=1), corners.max(axis=1)
        return torch.from_numpy(np.c_[(low + high) / 2, high - low])

    iou = box_iou(boxes(first, np.asarray)[:, None], boxes(second, to_first)).numpy()
    iou *= [[a["label"] == b["label"] for b in second] for a in first]
    pairs = zip(*linear_sum_assignment((iou >= 0.25) + iou, maximize=True), strict=True)
    return [(first[i], second[j]) for i, j in pairs if iou[i, j] >= 0.25]


def test_a_ply_gives_the_authors_objects_and_captions(caption, room, shared, tmp_path):
    write_ply(tmp_path / "room.ply", room(3)[:40000])
    found = caption(tmp_path / "room.ply", align="none", keep_order=True)
    expected = json.loads((shared / "parity/v1_expected.json").read_text())["scenes"][
        "scene0003_00"
    ]
    arrays = np.load(shared / "parity/v1_expected.npz")
    assert len(found) == len(expected)
    for item in expected:
        centre, size = (
            arrays[f"scene0003_00/{key}"][item["query"]] for key in ("centers", "sizes")
        )
        nearest = min(found, key=lambda other: np.linalg.norm(other["center"] - centre))
        np.testing.assert_allclose([nearest["center"], nearest["size"]], [centre, size], atol=5e-3)
        assert nearest["caption"] == item["beam"]


@pytest.fixture(scope="module")
def reference(caption, room):
    return caption(room(3)[:40000], keep_order=True)


@pytest.mark.parametrize(
    ("name", "rotation", "scale", "shift", "units"),
    [
        ("points.glb", Z_UP_TO_Y_UP, 1, 0, None),
        ("points.csv", Z_UP_TO_Y_UP, 1000, 0, "mm"),
        ("big_endian_double.ply", TURN, 1, 1e6, None),
    ],
)
def test_format_and_frame_change_nothing(
    caption, room, reference, tmp_path, name, rotation, scale, shift, units
):
    points = turned(room(3)[:40000], rotation)
    points[:, :3] = points[:, :3] * scale + shift
    WRITERS[name](tmp_path / name, points)
    found = caption(tmp_path / name, units=units, keep_order=True)
    pairs = matches(reference, found, lambda corners: (corners - shift) / scale @ rotation)
    assert len(pairs) >= 0.9 * len(reference)
    assert np.mean([a["caption"] == b["caption"] for a, b in pairs]) >= 0.7


def test_a_sorted_file_loses_nothing(caption, room, reference):
    points = room(3)[:40000]
    assert len(matches(reference, caption(points[points[:, 0].argsort()]))) >= 0.85 * len(reference)


def test_two_storeys_give_what_they_give_apart(caption, room):
    house = stacked([room(2), room(6)], 3.1)
    apart = [item for points in np.split(house, 2) for item in caption(points, align="none")]
    assert len(matches(apart, caption(house, align="none"))) >= 0.8 * len(apart)


def test_four_rooms_give_what_they_give_apart(caption, room):
    rooms = side_by_side([room(number) for number in (0, 3, 5, 7)])
    apart = [item for points in rooms for item in caption(points, align="none")]
    joined = caption(np.concatenate(rooms), align="none")
    assert len(matches(apart, joined)) >= 0.8 * len(apart)
    assert len(joined) <= 1.25 * len(apart)
