import numpy as np
import pytest
import trimesh

from tests.scan_files import box_room
from vote2cap_detr.io.scans import read_scan

POINTS = box_room(count=3000)


def cloud(count=None):
    return trimesh.PointCloud(POINTS[:count, :3], POINTS[:count, 3:6].astype(np.uint8))


def pyramid():
    return trimesh.creation.cone(0.3, 0.6, sections=4)


def picture():
    corners = [[0, 0, 0], [0.3, 0, 0], [0.3, 0.2, 0], [0, 0.2, 0]]
    return trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3], [2, 1, 0], [3, 2, 0]], process=False)


def frame():
    """As DUSt3R and VGGT draw it: two-sided slivers along the edges, and unused vertices."""
    cone = pyramid()
    edges = cone.edges_unique[(cone.edges_unique != 0).all(axis=1)]
    slivers = np.c_[edges, edges[:, 1] + 6]
    faces = np.vstack([slivers, slivers[:, ::-1]])
    return trimesh.Trimesh(np.vstack([cone.vertices, 0.95 * cone.vertices]), faces, process=False)


def axes():
    return trimesh.creation.axis(0.02)


def lines():
    return trimesh.load_path([[0, 0, 0], [1, 1, 1], [2, 0, 1]])


def read(tmp_path, parts, min_points=40000):
    trimesh.Scene(parts).export(tmp_path / "scene.glb")
    return read_scan(tmp_path / "scene.glb", min_points)


@pytest.mark.parametrize("marker", [pyramid, picture, axes, lines])
def test_markers_beside_a_cloud_are_dropped(tmp_path, marker):
    scan = read(tmp_path, [marker(), cloud(), marker()])
    np.testing.assert_allclose(np.c_[scan.positions, scan.colors], POINTS[:, :6], atol=1e-5)


def in_a_row(marker, count=60):
    return [marker().apply_translation([step / 19, 1, 1.5]) for step in range(count)]


@pytest.mark.parametrize(("marker", "count"), [(pyramid, 200), (pyramid, 3000), (picture, 3000)])
@pytest.mark.parametrize("share_corners", [True, False])
def test_markers_may_be_joined_into_one_mesh(tmp_path, marker, count, share_corners):
    joined = trimesh.util.concatenate(in_a_row(marker))
    if not share_corners:
        joined.unmerge_vertices()
    assert len(read(tmp_path, [cloud(count), joined])) == count


@pytest.mark.parametrize("joined", [False, True])
@pytest.mark.parametrize(("subdivisions", "cut"), [(1, 40), (4, 100)])
def test_the_room_may_be_several_meshes(tmp_path, joined, subdivisions, cut):
    room = trimesh.creation.icosphere(subdivisions, radius=3)
    halves = room.submesh(np.split(np.arange(len(room.faces)), [cut]))
    cameras = [trimesh.util.concatenate(in_a_row(pyramid))] if joined else in_a_row(pyramid, 3)
    assert len(read(tmp_path, [*halves, *cameras], 0)) == sum(len(h.vertices) for h in halves)


def read_joined(tmp_path, parts, suffix="ply"):
    trimesh.util.concatenate(parts).export(tmp_path / f"joined.{suffix}")
    return read_scan(tmp_path / f"joined.{suffix}")


@pytest.mark.parametrize("marker", [pyramid, picture, frame])
@pytest.mark.parametrize(("suffix", "before"), [("ply", 0), ("glb", 2), ("obj", 4)])
def test_markers_may_be_joined_into_the_rooms_mesh(tmp_path, marker, suffix, before):
    room, cameras = trimesh.creation.icosphere(radius=3), in_a_row(marker, 4)
    scan = read_joined(tmp_path, [*cameras[:before], room, *cameras[before:]], suffix)
    np.testing.assert_allclose(scan.positions, room.vertices, atol=1e-5)


def test_a_scan_keeps_its_shreds_and_loose_points(tmp_path):
    shred = trimesh.Trimesh(POINTS[:5, :3] / 10, [[0, 1, 2], [1, 2, 3], [2, 3, 4]])
    loose = trimesh.Trimesh(POINTS[:50, :3], [[0, 1, 2]], process=False)
    parts = [loose, trimesh.creation.icosphere(4, radius=3), shred]
    count = sum(len(part.vertices) for part in parts)
    assert len(read_joined(tmp_path, parts)) == count
    assert len(read_joined(tmp_path, [pyramid(), *parts])) == count


def test_a_furnished_model_keeps_its_lampshade(tmp_path):
    parts = [trimesh.creation.box([5, 4, 2.6]), trimesh.creation.box([0.3] * 3), pyramid()]
    assert len(read(tmp_path, parts, 0)) == len(read_joined(tmp_path, parts)) == 8 + 8 + 6


def test_cameras_may_have_more_vertices_than_a_sparse_cloud(tmp_path):
    assert len(read(tmp_path, [cloud(200), *(pyramid() for _ in range(50))])) == 200


def test_cameras_beside_a_dense_mesh_are_dropped_and_furniture_is_not(tmp_path):
    room = trimesh.creation.icosphere(radius=3)
    assert len(read(tmp_path, [room, pyramid(), picture()], 0)) == len(room.vertices)
    stool = trimesh.creation.box([0.3] * 3)
    assert len(read(tmp_path, [room, stool], 0)) == len(room.vertices) + 8


@pytest.mark.parametrize("count", [3, 3000])
def test_a_room_of_meshes_beside_points_is_kept_with_its_furniture(tmp_path, count):
    parts = [cloud(count), trimesh.creation.box([5, 4, 2.6]), trimesh.creation.box([0.3] * 3)]
    assert len(read(tmp_path, parts, 0)) == count + 16


def test_a_ply_may_hold_a_cloud_and_markers_as_one_mesh(tmp_path):
    marker = pyramid()
    vertices = np.vstack([marker.vertices, POINTS[:, :3]])
    trimesh.Trimesh(vertices, marker.faces, process=False).export(tmp_path / "scene.ply")
    scan = read_scan(tmp_path / "scene.ply", 40000)
    np.testing.assert_allclose(scan.positions, POINTS[:, :3], atol=1e-5)
