"""Choosing a reader by the file's suffix."""

from pathlib import Path

from ...errors import InputError
from .arrays import read_bin, read_npy
from .draco import read_drc
from .e57 import read_e57
from .gltf import read_gltf
from .limits import MAX_FILE_GIB, check_file_size
from .markers import without_markers
from .meshes import Mesh, mesh_points
from .pointcept import pointcept_folder, read_pointcept
from .scan import Scan
from .splats import read_splat
from .xyz import read_xyz

_TEXT = (".xyz", ".txt", ".csv", ".asc", ".pts")
_MESHES = (".ply", ".obj", ".glb", ".gltf", ".drc")
_READ = (*_MESHES, ".pcd", ".las", ".laz", ".e57", *_TEXT, ".splat", ".npy", ".bin")
_EXPORT_INSTEAD = {
    **dict.fromkeys((".usdz", ".usd", ".fbx", ".dae", ".stl"), "GLB, OBJ or PLY"),
    **dict.fromkeys((".ptx", ".rcp"), "E57, LAS or PLY"),
    **dict.fromkeys((".spz", ".ksplat"), "a splat PLY"),
}
SCAN_SUFFIXES = (*_READ, *_EXPORT_INSTEAD)  # what a folder of scans is searched for


def read_scan(path: str | Path, min_points: int = 0) -> Scan:
    """Read a file or a Pointcept folder as points, in its own order, frame and units.

    A mesh gives its vertices or, if they cannot stand for `min_points` spread over its surface,
    seeded samples by area.
    """
    path = Path(path)
    try:
        return _read(path, min_points)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise InputError(f"{path}: too large for this machine's memory.") from error
    except ImportError:
        raise
    except Exception as error:  # each library fails in its own ways on damaged bytes
        cause = " ".join(str(error).split())[:200].rstrip(".")
        kind = "NPY" if path.is_dir() else path.suffix[1:].upper()
        raise InputError(f"{path}: not readable as {kind} ({cause}).") from error


def _read(path: Path, min_points: int) -> Scan:
    if folder := pointcept_folder(path):
        return read_pointcept(folder)
    suffix = path.suffix.lower()
    if suffix not in _READ:
        instead = _EXPORT_INSTEAD.get(suffix, f"one of {', '.join(_READ)}")
        raise InputError(f"this format is not read. Export {instead} instead.")
    check_file_size(path, MAX_FILE_GIB)
    if suffix in _MESHES:
        return mesh_points(without_markers(_read_meshes(path)), min_points)
    return _read_points(path)


# Each format's library is imported only when a file needs it.


def _read_meshes(path: Path) -> list[Mesh]:
    match path.suffix.lower():
        case ".ply":
            from .ply import read_ply

            return read_ply(path)
        case ".obj":
            from .obj import read_obj

            return read_obj(path)
        case ".drc":
            return read_drc(path)
        case _:
            return read_gltf(path)


def _read_points(path: Path) -> Scan:
    match path.suffix.lower():
        case ".pcd":
            from .pcd import read_pcd

            return read_pcd(path)
        case ".las" | ".laz":
            from .las import read_las

            return read_las(path)
        case ".e57":
            return read_e57(path)
        case ".splat":
            return read_splat(path)
        case ".npy":
            return read_npy(path)
        case ".bin":
            return read_bin(path)
        case _:
            return read_xyz(path)
