import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_cli import main
from vote2cap_detr.datasets.converters import convert_scanrefer
from vote2cap_detr.datasets.prepared import PreparedFolder
from vote2cap_detr.datasets.rooms import COLOR_WORDS, KIND_WORDS, generate_rooms
from vote2cap_detr.datasets.rooms.furniture import COLORS
from vote2cap_detr.datasets.rooms.layout import Piece, Room, furnish_room
from vote2cap_detr.datasets.rooms.mesh import mesh_room
from vote2cap_detr.datasets.rooms.sentences import describe_pieces
from vote2cap_detr.errors import InputError

seeds = st.integers(0, 2**32)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_converted_rooms_look_as_they_are_described(tmp_path):
    raw, folder = str(tmp_path / "raw"), PreparedFolder(tmp_path / "prepared")
    main(["create-data", "rooms", "--out-dir", raw, "--train", "2", "--val", "1", "--test", "12"])
    options = ["--scannet", raw, "--annotations", raw, "--out-dir", str(folder.root)]
    main(["create-data", "scanrefer", *options])

    index = json.loads(folder.index("scanrefer", "test").read_text())
    assert len(index["data_list"]) == 12
    for scan in index["data_list"]:
        points = np.fromfile(folder.points(scan["scan_id"]), "<f4").reshape(-1, 9)
        instances = np.fromfile(folder.instances(scan["scan_id"]), "<i4")
        assert scan["labelled"]
        assert 4 <= len(scan["objects"]) <= 8
        assert (instances > 0).mean() == pytest.approx(0.7, abs=0.05)
        shell = points[instances == 0]
        assert (np.einsum("ij,ij->i", shell[:, 6:], (0, 0, 1) - shell[:, :3]) > 0).all()
        for position, item in enumerate(scan["objects"], start=1):
            rgb = points[instances == position, 3:6].mean(axis=0)
            color = min(COLORS, key=lambda name: np.linalg.norm(rgb - COLORS[name]))
            assert item["box"][2] == pytest.approx(item["box"][5] / 2, abs=0.005)  # on the floor
            assert len({tuple(tokens) for tokens in item["descriptions"]}) == 5
            for tokens in item["descriptions"]:
                assert len(tokens) <= 16
                assert next(word for word in tokens if word in COLOR_WORDS) == color
                kind = next(word for word in tokens if word in KIND_WORDS)
                assert kind == index["metainfo"]["classes"][item["label"]]


@given(seeds, st.sampled_from([1, 4, 8, 30]))
def test_pieces_stand_apart_inside_the_room(seed, count):
    room = furnish_room(np.random.default_rng(seed), count)
    low, high = np.array([piece.footprint for piece in room.pieces]).transpose(1, 0, 2)
    overlap = ((low[:, None] < high) & (low < high[:, None])).all(axis=2)
    assert (overlap == np.eye(count)).all()
    assert (np.abs([low, high]) < room.size[:2] / 2).all()


@given(seeds, st.sampled_from([4_000, 30_000]))
def test_the_mesh_has_about_the_vertices_asked_for(seed, count):
    rng = np.random.default_rng(seed)
    mesh = mesh_room(furnish_room(rng, 6), count, rng)
    assert len(mesh.xyz) == pytest.approx(count, rel=0.1)
    assert len(np.unique(mesh.faces)) == len(mesh.xyz)
    assert (np.ptp(mesh.segments[mesh.faces], axis=1) == 0).all()


def test_the_neighbour_is_the_piece_with_the_smallest_gap():
    spans = {"bed": (-4, -1), "chair": (-0.5, 0), "desk": (1, 1.1), "sofa": (3, 4)}
    pieces = [Piece(k, "orange", np.array([[(a, 0, 0), (b, 1, 1)]])) for k, (a, b) in spans.items()]
    sentences = describe_pieces(Room(np.array([9, 9, 2]), pieces))
    assert [group[2] for group in sentences[1:]] == [
        "there is an orange chair next to the bed.",
        "there is an orange desk near the chair.",
        "there is an orange sofa far from the desk.",
    ]


@pytest.mark.parametrize("count", [1, 110])
def test_a_room_holds_any_number_of_objects(tmp_path, count):
    generate_rooms(tmp_path, 1, 1, 0, objects=count, workers=1)
    convert_scanrefer(tmp_path, tmp_path, tmp_path / "out", workers=1)
    [scan] = json.loads((tmp_path / "out/scanrefer_val.json").read_text())["data_list"]
    assert sum(bool(item["descriptions"]) for item in scan["objects"]) == count


def test_rooms_depend_on_the_seed_but_not_on_the_workers(tmp_path):
    for name, seed, workers in (("a", 1, 1), ("b", 1, 2), ("c", 2, 1)):
        generate_rooms(tmp_path / name, 2, 1, 1, points=500, seed=seed, workers=workers)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    meshes = [path.read_bytes() for path in tmp_path.glob("[ac]/scans/*/*.ply")]
    assert len(set(meshes)) == 8


def test_real_annotations_are_not_overwritten(tmp_path):
    (tmp_path / "ScanRefer_filtered_val.json").write_text("[]")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not from generated rooms"):
        generate_rooms(tmp_path, 1, 1, 0)
    assert contents(tmp_path) == before


def test_too_many_points_are_refused(tmp_path):
    with pytest.raises(InputError, match="5,000,000 points"):
        generate_rooms(tmp_path, points=10**9)
