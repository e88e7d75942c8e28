"""Writers of each scan format, for points [N, 9]: xyz, rgb in 0..255, normal."""

from functools import partial

import DracoPy
import laspy
import numpy as np
import pye57
import trimesh
from plyfile import PlyData, PlyElement
from pypcd4 import Encoding, PointCloud

NAMES = ["x", "y", "z", "red", "green", "blue", "nx", "ny", "nz"]
Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def turned(points, rotation):
    return np.c_[points[:, :3] @ rotation.T, points[:, 3:6], points[:, 6:] @ rotation.T]


def write_ply(path, points, position_type="f4", **options):
    types = [position_type] * 3 + ["u1"] * 3 + ["f4"] * 3
    records = np.rec.fromarrays(points.T, list(zip(NAMES, types, strict=True))[: points.shape[1]])
    PlyData([PlyElement.describe(records, "vertex")], **options).write(path)


def write_text_ply(path, points):
    fields = "".join(f"property {'uchar' if len(n) > 2 else 'float'} {n}\n" for n in NAMES)
    header = f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n{fields}end_header"
    np.savetxt(path, points, "%.9g", header=header, comments="")


def write_splats(path, points):
    names = [*"xyz", *NAMES[6:], "f_dc_0", "f_dc_1", "f_dc_2", "opacity", "scale_0", "scale_1"]
    harmonics = (points[:, 3:6] / 255 - 0.5) / 0.28209479177387814
    ones = np.ones((len(points), 1))
    values = np.c_[points[:, :3], ones * [0, 0, 0], harmonics, ones * [3, -4, -4]]
    records = np.rec.fromarrays(values.T, [(name, "f4") for name in names])
    PlyData([PlyElement.describe(records, "vertex")]).write(path)


def write_pcd(path, points, encoding):
    packed = PointCloud.encode_rgb(points[:, 3:6].astype(np.uint8))
    names = ("x", "y", "z", "rgb", "normal_x", "normal_y", "normal_z")
    if encoding == Encoding.ASCII:  # as PCL writes it: the packed colour as an integer
        header = (
            f"VERSION 0.7\nFIELDS {' '.join(names)}\nSIZE{' 4' * 7}\nTYPE{' F' * 7}\n"
            f"COUNT{' 1' * 7}\nWIDTH {len(points)}\nHEIGHT 1\nPOINTS {len(points)}\nDATA ascii"
        )
        values = np.c_[points[:, :3], packed.view(np.uint32) | 0xFF000000, points[:, 6:]]
        np.savetxt(path, values, "%.10g", header=header, comments="")
    else:
        columns = [*points[:, :3].T, packed, *points[:, 6:].T]
        PointCloud.from_points(columns, names, [np.float32] * 7).save(path, encoding)


def write_las(path, points):
    las = laspy.create(point_format=2)
    las.header.scales, las.header.offsets = [1e-4] * 3, points[0, :3].round()
    las.x, las.y, las.z = points[:, :3].T
    las.red, las.green, las.blue = points[:, 3:6].T.astype(np.uint16) * 257
    las.write(path)


def write_obj(path, points):
    np.savetxt(path, np.c_[points[:, :3], points[:, 3:6] / 255], "v" + " %.9g" * 6)


def write_glb(path, points):
    cloud = trimesh.PointCloud(points[:, :3], points[:, 3:6].astype(np.uint8))
    trimesh.Scene(cloud).export(path)


def write_pts(path, points):
    values = np.c_[points[:, :3], points[:, 3:6].mean(axis=1).round(), points[:, 3:6]]
    np.savetxt(path, values, "%.9g", header=str(len(points)), comments="")


def write_asc(path, points):
    np.savetxt(path, points, "%.9g", header=f"//X Y Z R G B Nx Ny Nz\n{len(points)}", comments="")


def write_splat(path, points):
    rows = np.zeros(len(points), [("center and scale", "<f4", 6), ("rgba and turn", "u1", 8)])
    rows["center and scale"] = np.c_[points[:, :3], np.full((len(points), 3), 0.02)]
    rows["rgba and turn"] = np.c_[points[:, 3:6], np.full((len(points), 5), 255)]
    rows.tofile(path)


def write_e57(path, points, poses=(((1, 0, 0, 0), (0, 0, 0)),)):
    """The same points once for each pose: a quaternion (w first) and a translation."""
    names = ["cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue"]
    with pye57.E57(str(path), "w") as file:
        for rotation, translation in poses:
            columns = dict(zip(names, points[:, :6].T, strict=True))
            file.write_scan_raw(
                columns,
                rotation=np.array(rotation, float),
                translation=np.array(translation, float),
            )


def write_drc(path, points):
    colors = points[:, 3:6].astype(np.uint8)
    path.write_bytes(
        DracoPy.encode(points[:, :3], colors=colors, quantization_bits=22, preserve_order=True)
    )


WRITERS = {
    "binary.ply": write_ply,
    "big_endian_double.ply": partial(write_ply, position_type="f8", byte_order=">"),
    "text.ply": write_text_ply,
    "splats.ply": write_splats,
    "text.pcd": partial(write_pcd, encoding=Encoding.ASCII),
    "binary.pcd": partial(write_pcd, encoding=Encoding.BINARY),
    "compressed.pcd": partial(write_pcd, encoding=Encoding.BINARY_COMPRESSED),
    "points.obj": write_obj,
    "points.glb": write_glb,
    "points.las": write_las,
    "points.LAZ": write_las,
    "points.xyz": lambda path, points: np.savetxt(path, points[:, :6], "%.9g"),
    "points.txt": partial(np.savetxt, fmt="%.9g", delimiter="\t"),
    "points.csv": partial(np.savetxt, fmt="%.9g", delimiter=",", header=",".join(NAMES)),
    "points.pts": write_pts,
    "points.asc": write_asc,
    "points.splat": write_splat,
    "points.e57": write_e57,
    "points.drc": write_drc,
    "points.npy": np.save,
    "mmdet3d.bin": lambda path, points: points[:, :6].astype(np.float32).tofile(path),
    "prepared.bin": lambda path, points: points.astype(np.float32).tofile(path),
}


def box_room(size=(5, 4, 2.6), count=12000, seed=0):
    """Points [N, 9] of an open-topped room with two tables; its corner is at the origin."""
    walls = trimesh.creation.box(bounds=[(0, 0, 0), size])
    walls = trimesh.Trimesh(
        walls.vertices, walls.faces[walls.triangles_center[:, 2] < size[2] - 0.1, ::-1]
    )
    tables = [trimesh.creation.box(bounds=[(x, 1, 0.4), (x + 1, 2.5, 0.8)]) for x in (0.5, 2.5)]
    mesh = trimesh.util.concatenate([walls, *tables])
    positions, faces = trimesh.sample.sample_surface(mesh, count, seed=seed)
    colors = np.random.default_rng(seed).integers(256, size=(len(mesh.faces), 3))
    return np.c_[positions, colors[faces], mesh.face_normals[faces]]


def side_by_side(rooms, gap=0.2):
    """The rooms, moved along x to stand in a row."""
    moved, edge = [], 0
    for room in rooms:
        moved.append(room.astype(np.float64))
        moved[-1][:, 0] += edge - room[:, 0].min()
        edge = moved[-1][:, 0].max() + gap
    return moved
