"""Video frames of generated rooms, and image networks that need no real weights."""

import re
import shutil

import numpy as np
import torch
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from vote2cap_detr.multiview import ImageNetwork
from vote2cap_detr.multiview.enet import enet_layers

SIZE, FOCAL = (120, 90), 80  # a wider view than ScanNet's
LOST_POSE = "-inf -inf -inf -inf\n" * 4


class Colors(ImageNetwork):
    """Its features are the pixels' colours."""

    width, image_size, smooth, pooling = 3, (41, 32), False, "mean"

    def find_weights(self, named):
        return named

    def load(self, weights):
        return torch.nn.Identity()


def write_enet(path):
    """Random weights, with the names and the old format of ScanRefer's file."""
    torch.manual_seed(0)
    weights = {}
    for name, value in enet_layers().state_dict().items():
        name = re.sub(r"^1\.convolution", "0.0", name)
        weights[name.replace("main", "0.0").replace("activation", "2")] = value
    torch.save(weights, path, _use_new_zipfile_serialization=False)
    return path


def pose_at(position, heading, pitch=0.0):
    """Level, it looks along +y at a heading of 0. Both angles are degrees."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xz", [pitch - 90, heading], degrees=True).as_matrix()
    pose[:3, 3] = position
    return pose


def write_frames(folder, shots, size=SIZE, focal=FOCAL):
    """In the layout of ScanNet's export. A shot is its colours, its depths in metres and a pose."""
    for name in ("color", "depth", "pose", "intrinsic"):
        (folder / name).mkdir(parents=True)
    matrix = np.diag([focal, focal, 1.0, 1.0])
    matrix[:2, 2] = (np.array(size) - 1) / 2
    for sensor in ("color", "depth"):
        np.savetxt(folder / f"intrinsic/intrinsic_{sensor}.txt", matrix)
    for number, (colors, depths, pose) in enumerate(shots):
        Image.fromarray(np.uint8(colors)).save(folder / f"color/{number}.jpg", quality=95)
        Image.fromarray(np.uint16(depths * 1000)).save(folder / f"depth/{number}.png")
        np.savetxt(folder / f"pose/{number}.txt", pose)
    return folder


def film(mesh_file, folder, count=6):
    """Turns once around, in the middle of the room."""
    mesh = trimesh.load(mesh_file, process=False)
    dots, faces = trimesh.sample.sample_surface(mesh, 400_000, seed=0)
    colors = mesh.visual.vertex_colors[mesh.faces[faces, 0], :3]
    eye = [*mesh.bounds.mean(axis=0)[:2], mesh.bounds[0, 2] + 1.8]
    poses = (pose_at(eye, 360 * number / count, pitch=-20) for number in range(count))
    return write_frames(folder, (_shoot(dots, colors, pose) for pose in poses))


def _shoot(dots, colors, pose):
    x, y, z = ((dots - pose[:3, 3]) @ pose[:3, :3]).T
    columns, rows = np.array([x, y]) / z * FOCAL + np.array(SIZE)[:, None] / 2
    inside = (z > 0) & (columns >= 0) & (columns < SIZE[0]) & (rows >= 0) & (rows < SIZE[1])
    far_to_near = np.flatnonzero(inside)[np.argsort(-z[inside])]
    image = np.zeros((*SIZE[::-1], 4))
    pixels = rows[far_to_near].astype(int), columns[far_to_near].astype(int)
    image[pixels] = np.c_[colors[far_to_near], z[far_to_near]]
    return image[..., :3], image[..., 3], pose


def as_posed_images(folder):
    """Rearranges frames as mmdet3d extracts them, which is without depth."""
    for path in [*folder.glob("color/*"), *folder.glob("pose/*")]:
        path.rename(folder / f"{int(path.stem):05}{path.suffix}")
    (folder / "intrinsic/intrinsic_color.txt").rename(folder / "intrinsic.txt")
    for name in ("color", "depth", "pose", "intrinsic"):
        shutil.rmtree(folder / name)
    return folder
