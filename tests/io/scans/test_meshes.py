import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from plyfile import PlyData, PlyElement

from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import read_scan
from vote2cap_detr.io.scans.meshes import fans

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


@given(st.lists(st.integers(0, 6), min_size=1))
def test_polygons_are_cut_into_fans(counts):
    corners = np.arange(sum(counts))
    polygons = np.split(corners, np.cumsum(counts)[:-1])
    expected = [[p[0], p[i], p[i + 1]] for p in polygons for i in range(1, len(p) - 1)]
    assert fans(corners, np.array(counts)).tolist() == expected


def write_textured_ply(folder, polygons, text, by_corner, numbers=None):
    """The floor with `textured_floor`'s picture, and a green one as its second texture."""
    textured_floor().visual.material.image.save(folder / "first atlas.png")
    Image.new("RGB", (1, 1), "lime").save(folder / "second.png")
    uv = CORNERS[:, :2] / [4, 2]
    vertices = np.rec.fromarrays(
        [*CORNERS.T, *uv.T], names="x,y,z," + ("a,b" if by_corner else "s,t")
    )
    lists = ["vertex_indices", "texcoord"][: 1 + by_corner]
    faces = np.zeros(len(polygons), [*((name, object) for name in lists), ("texnumber", "i4")])
    for face, polygon, number in zip(faces, polygons, numbers or [0, 0], strict=False):
        face["vertex_indices"], face["texnumber"] = np.int32(polygon), number
        if by_corner:
            face["texcoord"] = uv[polygon].ravel()
    elements = [
        PlyElement.describe(vertices, "vertex"),
        PlyElement.describe(faces, "face", val_types={"texcoord": "f4"}),
    ]
    comments = ["TextureFile first atlas.png", "TextureFile second.png"]
    PlyData(elements, text=text, comments=comments).write(folder / "floor.ply")
    return folder / "floor.ply"


@pytest.mark.parametrize("polygons", [[[0, 1, 2], [0, 2, 3]], [[0, 1, 2, 3]]])
@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("by_corner", [False, True])
@pytest.mark.parametrize("min_points", [0, 100])
def test_a_ply_may_have_a_texture(tmp_path, polygons, text, by_corner, min_points):
    scan = read_scan(write_textured_ply(tmp_path, polygons, text, by_corner), min_points)
    assert len(scan) >= max(min_points, 4)
    expected = np.where(scan.positions[:, 1:2] > 1, [255, 0, 0], [0, 0, 255])
    np.testing.assert_array_equal(scan.colors, expected)


@pytest.mark.parametrize("text", [False, True])
def test_each_face_of_a_ply_has_its_own_texture(tmp_path, text):
    path = write_textured_ply(tmp_path, [[0, 1, 2], [0, 2, 3]], text, True, numbers=[0, 1])
    scan = read_scan(path, 100)
    x, y, _ = scan.positions.T
    np.testing.assert_array_equal(scan.colors[:, 1] == 255, y > x / 2)


def test_a_texture_may_be_grey_in_16_bits(tmp_path):
    path = write_textured_ply(tmp_path, [[0, 1, 2]], True, True)
    Image.fromarray(np.uint16([[200 * 257]])).save(tmp_path / "first atlas.png")
    assert read_scan(path).colors.tolist() == [[200, 200, 200]] * 3


def test_a_missing_texture_is_named(tmp_path):
    write_textured_ply(tmp_path, [[0, 1, 2]], True, True)
    textured_floor().export(tmp_path / "floor.obj")
    for picture in tmp_path.glob("*.png"):
        picture.unlink()
    for name in ("floor.ply", "floor.obj"):
        with pytest.raises(InputError, match=r"needs '.*\.png', which is not in its folder"):
            read_scan(tmp_path / name)


@pytest.mark.parametrize(("face", "cause"), [("3 0 2", "too few"), ("3 0 2 x", "'x'")])
def test_a_bad_face_is_named(tmp_path, face, cause):
    path = write_textured_ply(tmp_path, [[0, 1, 2], [0, 2, 3]], True, False)
    *lines, _ = path.read_text().splitlines()
    path.write_text("\n".join([*lines, face]))
    with pytest.raises(InputError, match=f"line {len(lines) + 1} has {cause}"):
        read_scan(path)


def test_lines_of_an_obj_may_be_indented_or_hold_tabs(tmp_path):
    (tmp_path / "a.obj").write_text(" v 0 0 0\nv\t1\t0\t0\n  v 0 1 0 # door\nv 0 0 1\n")
    np.testing.assert_array_equal(read_scan(tmp_path / "a.obj").positions, np.eye(4, 3, -1))
