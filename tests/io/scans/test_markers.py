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
