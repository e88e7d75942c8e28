import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.datasets.converters.nyu40 import LABEL_TABLE, class_label, read_label_table
from vote2cap_detr.datasets.converters.scannet_mesh import vertex_normals
from vote2cap_detr.datasets.converters.scannet_scan import LabelledScan, ScanFiles
from vote2cap_detr.datasets.converters.source import Sampling
from vote2cap_detr.datasets.prepared import SCANNET_CLASSES
from vote2cap_detr.errors import InputError


def test_a_real_scan_converts_as_in_the_authors_program(shared):
    expected = np.load(shared / "parity/raw_scene0000_00_expected.npz")
    files = ScanFiles.in_folder(shared / "data/raw/scans/scene0000_00")
    table = read_label_table(shared / "data/meta" / LABEL_TABLE)
    source = LabelledScan("scene0000_00", files, table, Sampling(0))
    scan, nyu40 = source.read_whole(), {-1: 0, **source.object_nyu40_ids()}

    np.testing.assert_array_equal(scan.instances, expected["instance"])
    assert [nyu40[n - 1] for n in scan.instances.tolist()] == expected["semantic"].tolist()
    np.testing.assert_allclose(scan.points[::20], expected["every_20th_vertex"], atol=1e-5)
    boxes = [[*o["box"], nyu40[o["object_id"]], o["object_id"]] for o in scan.objects]
    np.testing.assert_allclose(boxes, expected["boxes"], atol=1e-5)
    sampled = source.read()
    assert len(np.unique(sampled.points, axis=0)) == len(sampled.points) == 50_000
    assert sampled.objects == scan.objects


def test_classes_follow_the_nyu40_ids():
    own = [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36]
    assert [class_label(n) for n in own] == list(range(17))
    assert {SCANNET_CLASSES[class_label(n)] for n in (13, 39, 40)} == {"others"}
    assert {class_label(n) for n in (0, 1, 2, 22)} == {None}


@given(st.lists(st.permutations(range(6)), max_size=8))
def test_normals_take_the_last_face_in_each_corner_slot(orders):
    xyz = np.random.default_rng(0).normal(size=(6, 3))
    faces = np.array(orders, dtype=int).reshape(-1, 6)[:, :3]
    slots = np.zeros((3, 6, 3))
    for a, b, c in faces:
        normal = np.cross(xyz[b] - xyz[a], xyz[c] - xyz[a])
        slots[0, a] = slots[1, b] = slots[2, c] = normal / (np.linalg.norm(normal) + 1e-8)
    total = slots.sum(axis=0)
    expected = total / (np.linalg.norm(total, axis=1, keepdims=True) + 1e-8)
    np.testing.assert_allclose(vertex_normals(xyz, faces), expected, atol=1e-6)


def test_a_later_group_wins_shared_segments(rooms, capsys):
    rooms.convert()
    before, first = rooms.instances("val0000_00"), rooms.scans("scanrefer", "val")[0]["objects"][0]

    def repeat_first_group(content):
        content["segGroups"].append({**content["segGroups"][0], "objectId": 8})

    rooms.edit_json("val*.aggregation.json", repeat_first_group)
    rooms.convert()
    objects = rooms.scans("scanrefer", "val")[0]["objects"]
    assert [item["object_id"] for item in objects] == [1, 2, 8]
    assert objects[-1]["box"] == first["box"]
    np.testing.assert_array_equal(rooms.instances("val0000_00"), np.array([0, 3, 1, 2])[before])
    assert "10 descriptions (skipped 5 of objects without a box" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("ending", "damage", "cause"),
    [
        (".txt", lambda _: b"sceneType = Office", "ScanNet v1"),
        (".txt", lambda _: b"axisAlignment = 1 0 0", "16 numbers"),
        (".ply", lambda old: old[:-100], "not a whole"),
        (".ply", lambda old: old.replace(b"vertex ", b"vertex 99999999", 1), "not a whole"),
        (".ply", lambda old: old.replace(b"red", b"tan", 1), "vertex colours"),
        (".ply", lambda old: old[:-1] + b"\x70", "not a whole"),
        (".segs.json", lambda _: b'{"segIndices": [1]}', "one number for each"),
        (".aggregation.json", lambda _: b"{}", "segGroups is missing"),
        (".aggregation.json", lambda old: old.replace(b"wall", b"moat"), "'moat' is not in"),
    ],
)
def test_a_damaged_file_is_named(rooms, ending, damage, cause):
    [path] = rooms.raw.glob(f"scans/val*/*{ending}")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
        rooms.convert(workers=2)
    assert not list(rooms.out.root.glob("*.json"))
