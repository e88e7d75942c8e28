import json
from base64 import b64encode
from io import BytesIO

import DracoPy
import numpy as np
import pytest
import trimesh
from PIL import Image

from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import read_scan

TYPES = {"int16": 5122, "uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}
TRIMESH, BLENDER = "https://github.com/mikedh/trimesh", "Khronos glTF Blender I/O v4.2"
SQUARE = np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])
RED, GREEN, BLUE, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]
CENTRES = np.float32([[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]])  # of those four
HALF = 0.2159  # the linear light that sRGB stores as 128


def data_uri(content):
    return "data:application/octet-stream;base64," + b64encode(content).decode()


class Gltf:
    """One mesh, and a picture whose rows are red and green, then blue and white."""

    def __init__(self, generator=""):
        Image.fromarray(np.uint8([[RED, GREEN], [BLUE, WHITE]])).save(png := BytesIO(), "PNG")
        self.buffer = b""
        self.json = dict(
            asset=dict(version="2.0", generator=generator),
            nodes=[dict(mesh=0)],
            meshes=[dict(primitives=[])],
            images=[dict(uri=data_uri(png.getvalue()))],
            textures=[dict(source=0, sampler=0)],
            samplers=[{}],
            materials=[],
            accessors=[],
            bufferViews=[],
        )

    def append(self, kind, item):
        self.json[kind].append(item)
        return len(self.json[kind]) - 1

    def view(self, content):
        view = dict(buffer=0, byteOffset=len(self.buffer), byteLength=len(content))
        self.buffer += content
        return self.append("bufferViews", view)

    def accessor(self, array):
        accessor = dict(
            bufferView=self.view(array.tobytes()),
            componentType=TYPES[array.dtype.name],
            normalized=array.ndim == 2 and array.dtype.kind != "f",
            count=len(array),
            type=f"VEC{array.shape[1]}" if array.ndim == 2 else "SCALAR",
        )
        return self.append("accessors", accessor)

    def add(self, mode=0, indices=None, material=None, **attributes):
        arrays = {"POSITION": SQUARE} | attributes
        primitive = dict(mode=mode, attributes={k: self.accessor(v) for k, v in arrays.items()})
        if indices is not None:
            primitive["indices"] = self.accessor(np.uint16(indices))
        if material is not None:
            primitive["material"] = self.append("materials", dict(pbrMetallicRoughness=material))
        self.json["meshes"][0]["primitives"].append(primitive)
        return self

    def read(self, folder, uri=None, min_points=0):
        buffers = [dict(uri=uri or data_uri(self.buffer), byteLength=len(self.buffer))]
        (folder / "scene.gltf").write_text(json.dumps(self.json | dict(buffers=buffers)))
        return read_scan(folder / "scene.gltf", min_points)


def textured(**reference):
    return dict(baseColorTexture=dict(index=0, **reference))


def test_the_buffer_may_lie_beside_the_file(tmp_path):
    gltf = Gltf().add()
    with pytest.raises(InputError, match=r"needs 'my scene\.bin'"):
        gltf.read(tmp_path, "my%20scene.bin")
    (tmp_path / "my scene.bin").write_bytes(gltf.buffer)
    scan = gltf.read(tmp_path, "my%20scene.bin")
    assert (scan.positions.tolist(), scan.colors, scan.up) == (SQUARE.tolist(), None, "y")


@pytest.mark.parametrize(
    ("generator", "stored"),
    [
        (BLENDER, np.float32(HALF)),
        (BLENDER, np.uint16(HALF * 65535)),
        ("unknown", np.float32(HALF)),
        ("gltfpack 0.20", np.uint8(55)),
        ("unknown", np.uint8(128)),
        ("unknown", np.float32(128)),
        (TRIMESH, np.uint8(128)),
        ("Open3D", np.float32(128 / 255)),
    ],
)
def test_vertex_colours_are_linear_unless_their_writer_knows_no_better(tmp_path, generator, stored):
    scan = Gltf(generator).add(COLOR_0=np.full((4, 4), stored)).read(tmp_path)
    np.testing.assert_allclose(scan.colors, 128, atol=0.1)


@pytest.mark.parametrize(("generator", "factor"), [(BLENDER, HALF), (TRIMESH, 128 / 255)])
def test_a_material_alone_gives_its_colour(tmp_path, generator, factor):
    scan = Gltf(generator).add(material=dict(baseColorFactor=[factor, 1, 0, 1])).read(tmp_path)
    np.testing.assert_allclose(scan.colors, [[128, 255, 0]] * 4, atol=0.1)


@pytest.mark.parametrize("min_points", [0, 100])
def test_factor_texture_and_vertex_colour_multiply_as_light(tmp_path, min_points):
    material = textured() | dict(baseColorFactor=[0.5, 1, 1, 1])
    colors = np.float32([[2 * HALF, 1, 1]] * 4)
    gltf = Gltf().add(5, material=material, COLOR_0=colors, TEXCOORD_0=CENTRES[[0] * 4])
    scan = gltf.read(tmp_path, min_points=min_points)
    np.testing.assert_allclose(scan.colors, [[128, 0, 0]] * len(scan), atol=0.1)


@pytest.mark.parametrize("uv", [CENTRES, np.uint8(CENTRES * 255), np.uint16(CENTRES * 65535)])
def test_a_texture_names_its_set_of_coordinates(tmp_path, uv):
    gltf = Gltf().add(material=textured(texCoord=1), TEXCOORD_0=0 * CENTRES, TEXCOORD_1=uv)
    assert gltf.read(tmp_path).colors.tolist() == [RED, GREEN, BLUE, WHITE]


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (dict(offset=[0.5, 0.5], scale=[0.5, 0.5]), [WHITE] * 4),
        (dict(scale=[1, 0.5]), [RED, GREEN, RED, GREEN]),
        (dict(rotation=np.pi / 2, offset=[0, 1]), [BLUE, RED, WHITE, GREEN]),
        (dict(texCoord=1), [WHITE, BLUE, GREEN, RED]),
    ],
)
def test_texture_transforms(tmp_path, transform, expected):
    material = textured(extensions=dict(KHR_texture_transform=transform))
    gltf = Gltf().add(material=material, TEXCOORD_0=CENTRES, TEXCOORD_1=CENTRES[::-1])
    assert gltf.read(tmp_path).colors.tolist() == expected


@pytest.mark.parametrize(
    ("wrap", "expected"),
    [(10497, [BLUE, WHITE]), (33071, [WHITE, WHITE]), (33648, [WHITE, BLUE])],
    ids=["repeat", "clamp", "mirror"],
)
def test_wrap_modes(tmp_path, wrap, expected):
    gltf = Gltf().add(material=textured(), TEXCOORD_0=CENTRES + 1)
    gltf.json["samplers"] = [dict(wrapS=wrap, wrapT=33071)]
    assert gltf.read(tmp_path).colors.tolist() == expected * 2


@pytest.mark.parametrize(
    ("mode", "indices"), [(4, [0, 1, 2, 2, 1, 3]), (5, None), (6, [0, 1, 3, 2])]
)
def test_triangles_strips_and_fans_cover_the_square(tmp_path, mode, indices):
    scan = Gltf().add(mode, indices).read(tmp_path, min_points=500)
    np.testing.assert_allclose(scan.positions.mean(axis=0), [0.5, 0.5, 0], atol=0.02)
    np.testing.assert_allclose(scan.normals[:, 2], 1)


@pytest.mark.parametrize("mode", [0, 4])
def test_only_the_vertices_that_a_part_draws_are_read(tmp_path, mode):
    scan = Gltf().add(mode, [1, 2, 3]).read(tmp_path)
    np.testing.assert_array_equal(scan.positions, SQUARE[1:])


def test_interleaved_quantised_and_sparse_arrays(tmp_path):
    gltf = Gltf().add(POSITION=np.int16(np.c_[SQUARE * -32767, [7] * 4]))
    gltf.json["bufferViews"][0]["byteStride"] = 8
    rows = dict(bufferView=gltf.view(bytes([3])), componentType=5121)
    sparse = dict(count=1, indices=rows, values=dict(bufferView=gltf.view(bytes(6))))
    gltf.json["accessors"][0] |= dict(type="VEC3", sparse=sparse)
    np.testing.assert_array_equal(gltf.read(tmp_path).positions, [*-SQUARE[:3], [0, 0, 0]])


@pytest.mark.parametrize("seed", range(3))
def test_nodes_are_placed_as_trimesh_places_them(tmp_path, seed):
    rng = np.random.default_rng(seed)
    turn = rng.normal(size=4)
    matrix = trimesh.transformations.random_rotation_matrix(rng.random(3), translate=True)
    child = dict(translation=[1, 2, 3], scale=[2, 3, -1], rotation=[*turn / np.linalg.norm(turn)])
    gltf = Gltf().add()
    gltf.json["nodes"] = [
        dict(matrix=[*matrix.T.flat], children=[1]),
        dict(mesh=0, **child),
        dict(mesh=0),
    ]
    gltf.json["scenes"] = [dict(nodes=[0])]
    scan = gltf.read(tmp_path)
    (expected,) = trimesh.load_scene(tmp_path / "scene.gltf").dump()
    np.testing.assert_allclose(scan.positions, expected.vertices, atol=1e-6)


def test_draco_inside_gltf(tmp_path):
    faces = np.array([[0, 1, 2], [2, 1, 3]])
    content = DracoPy.encode(SQUARE, faces, tex_coord=CENTRES.astype(float))
    stored = {a["attribute_type"]: a["unique_id"] for a in DracoPy.decode(content).attributes}
    numbers = dict(POSITION=stored[0], TEXCOORD_0=stored[3])
    gltf = Gltf().add(4, faces.ravel(), textured(), TEXCOORD_0=CENTRES)
    for accessor in gltf.json["accessors"]:
        del accessor["bufferView"]
    draco = dict(bufferView=gltf.view(content), attributes=numbers)
    gltf.json["meshes"][0]["primitives"][0]["extensions"] = dict(KHR_draco_mesh_compression=draco)
    scan = gltf.read(tmp_path, min_points=100)
    x, y, _ = (scan.positions > 0.5).T
    assert len(scan) > 100
    np.testing.assert_array_equal(scan.colors, np.array([RED, GREEN, BLUE, WHITE])[x + 2 * y])
