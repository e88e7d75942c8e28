import numpy as np
import pytest
import trimesh
from PIL import Image
from plyfile import PlyData, PlyElement

from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import read_scan

CORNERS = np.array([[0.0, 0, 0], [4, 0, 0], [4, 2, 0], [0, 2, 0]])


def textured_floor():
    """Red where y > 1, and blue elsewhere."""
    image = Image.fromarray(np.uint8([[[255, 0, 0]], [[0, 0, 255]]]))
    visual = trimesh.visual.TextureVisuals(uv=CORNERS[:, :2] / [4, 2], image=image)
    return trimesh.Trimesh(CORNERS, [[0, 1, 2], [0, 2, 3]], visual=visual)


@pytest.mark.parametrize("suffix", ["obj", "glb"])
@pytest.mark.parametrize("min_points", [0, 100])
def test_textures_become_colours(tmp_path, suffix, min_points):
    textured_floor().export(tmp_path / f"floor.{suffix}")
    scan = read_scan(tmp_path / f"floor.{suffix}", min_points)
    assert len(scan) >= max(min_points, 4)
    expected = np.where(scan.positions[:, 1:2] > 1, [255, 0, 0], [0, 0, 255])
    np.testing.assert_array_equal(scan.colors, expected)
    np.testing.assert_allclose(scan.normals[:, 2], 1)


def test_parts_are_placed_and_sampled_by_area(tmp_path):
    scene = trimesh.Scene(textured_floor())
    scene.add_geometry(
        textured_floor(), transform=trimesh.transformations.scale_and_translate(2, 9)
    )
    scene.export(tmp_path / "floors.glb")
    heights = read_scan(tmp_path / "floors.glb", 1000).positions[:, 2]
    assert np.mean(np.isclose(heights, 9)) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("text", [False, True])
def test_ply_faces_may_have_any_number_of_corners(tmp_path, text):
    faces = np.empty(2, [("vertex_indices", object)])
    faces["vertex_indices"] = [np.int32([0, 1, 2, 3]), np.int32([0, 0, 1])]
    vertices = np.rec.fromarrays(CORNERS.T, names="x,y,z")
    elements = [PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")]
    PlyData(elements, text=text).write(tmp_path / "quad.ply")
    centre = read_scan(tmp_path / "quad.ply", 1000).positions.mean(axis=0)
    np.testing.assert_allclose(centre, [2, 1, 0], atol=0.05)


def test_bare_walls_are_sampled_beside_detailed_furniture(tmp_path):
    ball = trimesh.creation.icosphere(radius=0.1)
    (ball + trimesh.creation.box([4, 4, 3])).export(tmp_path / "room.ply")
    scan = read_scan(tmp_path / "room.ply", min_points=len(ball.vertices))
    assert np.mean(np.linalg.norm(scan.positions, axis=1) > 1) > 0.95


def test_faces_must_name_vertices(tmp_path):
    trimesh.Trimesh(CORNERS, [[0, 1, 7]], process=False).export(tmp_path / "bad.ply")
    with pytest.raises(InputError, match="vertices that it does not have"):
        read_scan(tmp_path / "bad.ply")
