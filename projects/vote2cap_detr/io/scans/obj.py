"""OBJ files, with their materials."""

import re
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import numpy as np
from trimesh.exchange.obj import load_obj

from ...errors import InputError
from .columns import make_scan
from .limits import MAX_MESH_GIB, check_file_size
from .links import find_link, without_mtl_options
from .meshes import Mesh, fans
from .text_rows import check_numbers, split_at_blanks, wrong_width
from .textures import Texture

_COLORED_VERTEX = re.compile(r"v( +\S+){6}")


class _Links:
    """What trimesh asks for files. It passes over any error in silence, so they are kept here."""

    def __init__(self, scan: Path) -> None:
        self.scan = scan
        self.missing_textures: list[InputError] = []

    def __getitem__(self, library: str) -> str:
        return find_link(self.scan, library).read_text("utf-8-sig", errors="replace")

    def get(self, texture: str) -> bytes:
        try:
            return find_link(self.scan, without_mtl_options(texture)).read_bytes()
        except InputError as error:
            self.missing_textures.append(error)
            raise


def read_obj(path: Path) -> list[Mesh]:
    check_file_size(path, MAX_MESH_GIB)
    text = _plain_lines(path.read_text(encoding="utf-8-sig", errors="replace"))
    links: Any = _Links(path)
    try:
        loaded = load_obj(BytesIO(text.encode()), resolver=links)
        # trimesh lists the parts from last to first.
        parts = list(reversed(loaded["geometry"].values())) if "geometry" in loaded else [loaded]
        meshes = [_mesh(part) for part in parts]
    except (ValueError, IndexError):
        _check_lines(text)
        raise
    if links.missing_textures and not all("vertex_colors" in part for part in parts):
        raise links.missing_textures[0]
    if all(m.vertices.colors is None and m.texture is None for m in meshes) and _has_colors(text):
        _check_lines(text)  # for one short line, trimesh drops the colours of all
    return meshes


def _plain_lines(text: str) -> str:
    """trimesh passes over lines that are indented or hold tabs, and fails at closing comments."""
    return re.sub(r"\n  *", "\n", re.sub(r"# .*", "", text.replace("\t", " ")))


def _has_colors(text: str) -> bool:
    """Whether the first or the last vertex has a colour."""
    starts = (text.find("\nv "), text.rfind("\nv "))
    return any(_COLORED_VERTEX.match(text, start + 1) for start in starts)


def _check_lines(text: str) -> None:
    width = 0
    for number, line in enumerate(StringIO(text), 1):
        keyword, *cells = split_at_blanks(line.partition("#")[0].replace("/", " ")) or [""]
        if keyword in ("v", "vn", "vt", "f"):
            check_numbers(number, cells)
        if keyword == "v" and len(cells) != (width := width or max(len(cells), 3)):
            raise wrong_width(number, len(cells), width)


def _mesh(part: dict[str, Any]) -> Mesh:
    """From trimesh's parsed arrays: its `Trimesh` would clip colours that are not in 0..1."""
    positions, normals = part["vertices"], part.get("vertex_normals")
    colors, uv, texture = part.get("vertex_colors"), None, None
    if positions.shape[1] != 3:
        raise InputError("its vertices have no x, y and z.")
    if (visual := part.get("visual")) is not None:
        image = visual.material.image
        # trimesh's gray stand-in for a picture has no format.
        if image is not None and image.format is not None and visual.uv is not None:
            colors, uv, texture = None, visual.uv[:, :2], Texture.of(image)
        elif colors is None:
            colors = np.tile(visual.material.diffuse, (len(positions), 1))
    if normals is not None and len(normals) != len(positions):
        normals = None
    vertices = make_scan(positions, None if colors is None else colors[:, :3], normals)
    polygons = np.asarray(part.get("faces", np.empty((0, 3))), np.int64)
    faces = fans(polygons.ravel(), np.full(len(polygons), polygons.shape[1]))
    return Mesh(vertices, faces, uv, texture)
