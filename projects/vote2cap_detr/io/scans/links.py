"""Files that a scan links to: buffers, materials and textures.

Links are followed only into the scan's own folder and below it, never to the network.
"""

import json
import mmap
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from ...errors import InputError
from .limits import MAX_MESH_GIB, check_claim, check_file_size

_PLY_HEADER_BYTES = 2**18
_PLY_TEXTURE = re.compile(r"^\s*comment\s+TextureFile\s+(.*\S)", re.IGNORECASE | re.MULTILINE)
_MTL_TEXTURE = re.compile(r"^\s*(?:map_\w+|bump|norm)\s+(.*\S)", re.IGNORECASE | re.MULTILINE)
_MTL_OPTIONS = re.compile(r"^(-\w+(\s+([-+.\d]+|on|off)(?=\s))+\s+)+")


def find_link(scan: Path, name: str) -> Path:
    """The file that `scan` calls `name`. A path from another machine is sought by its last part."""
    folder, link = scan.parent, PureWindowsPath(name)  # which splits at either slash
    for candidate in (folder / link.as_posix(), folder / link.name):
        target = candidate.resolve()
        if target.is_relative_to(folder.resolve()) and target.is_file():
            return folder / target.relative_to(folder.resolve())
    raise InputError(
        f"it needs {name!r:.200}, which is not in its folder or below it. Copy that file there."
    )


def linked_files(scan: Path) -> list[Path]:
    """Those that can be found. What is wrong with a scan is told when it is read."""
    found = []
    with suppress(Exception):
        for name in _linked_names(scan):
            with suppress(InputError):
                found.append(find_link(scan, name))
    return list(dict.fromkeys(found))


def gltf_document(path: Path) -> tuple[dict[str, Any], int | None]:
    """The JSON of a glTF or GLB file, and where a GLB's own buffer starts."""
    check_file_size(path, MAX_MESH_GIB)
    with path.open("rb") as stream:
        if stream.read(4) != b"glTF":
            return json.loads(path.read_bytes()), None
        _, length, json_length, _ = struct.unpack("<4I", stream.read(16))
        check_claim(max(length, json_length), path.stat().st_size)
        return json.loads(stream.read(json_length)), stream.tell() + 8


def ply_textures(path: Path) -> list[str]:
    """The names in the header's comments, in the order in which faces count them."""
    with path.open("rb") as stream:
        header = stream.read(_PLY_HEADER_BYTES).partition(b"end_header")[0]
    return _PLY_TEXTURE.findall(header.decode(errors="surrogateescape"))


def without_mtl_options(texture: str) -> str:
    """`-s 1 1 1 wall.png` is `wall.png`."""
    return _MTL_OPTIONS.sub("", texture)


def _linked_names(scan: Path) -> Iterator[str]:
    match scan.suffix.lower():
        case ".gltf" | ".glb":
            document, _ = gltf_document(scan)
            for item in (*document.get("buffers", ()), *document.get("images", ())):
                if not item.get("uri", "data:").startswith("data:"):
                    yield unquote(item["uri"])
        case ".ply":
            yield from ply_textures(scan)
        case ".obj" if library := _material_library(scan):
            yield library
            materials = find_link(scan, library).read_text("utf-8-sig", errors="replace")
            yield from map(without_mtl_options, _MTL_TEXTURE.findall(materials))


def _material_library(obj: Path) -> str:
    check_file_size(obj, MAX_MESH_GIB)
    with obj.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if (start := text.find(b"mtllib")) < 0:
            return ""
        stream.seek(start + len("mtllib"))
        return stream.readline(4096).decode(errors="replace").strip()
