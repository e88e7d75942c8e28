"""PLY files: points, meshes with or without textures, and Gaussian splats."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ...errors import InputError
from .columns import scan_from_table
from .links import find_link, ply_textures
from .meshes import NO_FACES, Mesh, fans
from .ply_elements import CORNER_NAMES, Faces, read_elements
from .textures import Texture

_UV_NAMES = (("texture_u", "texture_v"), ("s", "t"), ("u", "v"))


def read_ply(path: Path) -> list[Mesh]:
    vertices, faces = read_elements(path)
    corners = next((faces[name] for name in CORNER_NAMES if name in faces), None)
    triangles = NO_FACES if corners is None else fans(corners.values, corners.counts)
    mesh = Mesh(scan_from_table(vertices), triangles.astype(np.int64))
    counts = None if corners is None else corners.counts
    if (names := ply_textures(path)) and (uv := _read_uv(vertices, faces, counts)) is not None:
        try:
            textures = [Texture.of(Image.open(find_link(path, name))) for name in names]
        except InputError:
            if mesh.vertices.colors is None:
                raise
        else:
            bare = replace(mesh, vertices=replace(mesh.vertices, colors=None), uv=uv)
            if counts is None or "texnumber" not in faces:
                return [replace(bare, texture=textures[0])]
            numbers = np.repeat(faces["texnumber"].values, np.maximum(counts - 2, 0))
            return _split_by_texture(bare, numbers.astype(int), textures)
    return _split_loose_points(mesh)


def _read_uv(vertices: np.ndarray, faces: Faces, counts: np.ndarray | None) -> np.ndarray | None:
    if counts is not None and "texcoord" in faces:
        if not np.array_equal(faces["texcoord"].counts, 2 * counts):
            raise InputError("some of its faces lack texture coordinates for their corners.")
        return fans(faces["texcoord"].values.reshape(-1, 2), counts)
    for names in _UV_NAMES:
        if set(names) <= set(vertices.dtype.names or ()):
            return np.stack([vertices[name] for name in names], axis=1)
    return None


def _split_by_texture(mesh: Mesh, numbers: np.ndarray, textures: list[Texture]) -> list[Mesh]:
    """A face that has no texture has a negative number."""
    if numbers.max(initial=0) >= len(textures):
        raise InputError(f"its faces use {numbers.max() + 1} textures; it names {len(textures)}.")
    return [
        replace(mesh.part(numbers == number), texture=textures[number] if number >= 0 else None)
        for number in np.unique(numbers)
    ]


def _split_loose_points(mesh: Mesh) -> list[Mesh]:
    """A point cloud with a few faces, which alone would be sampled if it passed for a mesh."""
    if not 0 < mesh.faces.size < len(mesh.vertices) / 2:
        return [mesh]
    return [Mesh(mesh.vertices[~mesh.used_vertices()], NO_FACES), mesh.part()]
