"""Choosing a reader by the file's suffix."""

from pathlib import Path

from ...errors import InputError
from .limits import MAX_FILE_GIB, check_file_size
from .meshes import mesh_points
from .pointcept import pointcept_folder, read_pointcept
from .scan import Scan

_READ = (".ply", ".pcd", ".obj", ".glb", ".las", ".laz", ".xyz", ".txt", ".csv", ".npy", ".bin")
_EXPORT_INSTEAD = {
    **dict.fromkeys((".usdz", ".usd", ".fbx", ".dae", ".stl", ".gltf"), "GLB, OBJ or PLY"),
    **dict.fromkeys((".e57", ".ptx", ".pts", ".rcp"), "LAS, LAZ or PLY"),
    **dict.fromkeys((".splat", ".spz", ".ksplat"), "a splat PLY"),
    ".drc": "PLY, or GLB without Draco compression",
}
SCAN_SUFFIXES = (*_READ, *_EXPORT_INSTEAD)  # what a folder of scans is searched for


def read_scan(path: str | Path, min_points: int = 0) -> Scan:
    """Read a file as points, in its own order, frame and units.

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
        raise InputError(f"{path}: not readable as {path.suffix[1:].upper()} ({cause}).") from error


def _read(path: Path, min_points: int) -> Scan:
    if folder := pointcept_folder(path):
        return read_pointcept(folder)
    suffix = path.suffix.lower()
    if suffix not in _READ:
        instead = _EXPORT_INSTEAD.get(suffix, f"one of {', '.join(_READ)}")
        raise InputError(f"this format is not read. Export {instead} instead.")
    check_file_size(path, MAX_FILE_GIB)
    # Each format's library is imported only when a file needs it.
    match suffix:
        case ".ply":
            from .ply import read_ply

            return mesh_points(read_ply(path), min_points)
        case ".obj" | ".glb":
            from .scenes import read_glb, read_obj

            return mesh_points(read_obj(path) if suffix == ".obj" else read_glb(path), min_points)
        case ".pcd":
            from .pcd import read_pcd

            return read_pcd(path)
        case ".las" | ".laz":
            from .las import read_las

            return read_las(path)
        case ".npy" | ".bin":
            from .arrays import read_bin, read_npy

            return read_npy(path) if suffix == ".npy" else read_bin(path)
        case _:
            from .xyz import read_xyz

            return read_xyz(path)
