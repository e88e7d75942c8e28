import json
import struct
from pathlib import Path

import numpy as np
import pytest

from tests.file_server import file_server
from tests.scan_files import WRITERS
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import limits, read_scan

POINTS = np.random.default_rng(0).uniform(0, 200, (777, 9))
POINTS[:, 6:] = [0, 0, 1]
WITH_HEADER = [name for name in WRITERS if name[-3:] not in ("obj", "xyz", "txt", "csv", "bin")]


def write_bare_glb(path, header):
    text = json.dumps({"asset": {"version": "2.0"}, **header}).encode()
    path.write_bytes(struct.pack("<4s3I4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text)


@pytest.mark.parametrize("name", WITH_HEADER)
def test_a_file_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, POINTS)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=name):
        read_scan(path)


@pytest.mark.parametrize("name", [name for name in WRITERS if name[-3:] in ("ply", "pcd")])
def test_a_header_that_claims_too_much_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, POINTS)
    path.write_bytes(path.read_bytes().replace(b" 777\n", b" 99000000\n"))
    with pytest.raises(InputError, match="claims more than the file holds"):
        read_scan(path)


@pytest.mark.parametrize("count", ["records", "chunks"])
def test_laz_tables_that_claim_too_much_are_refused(tmp_path, count):
    path = tmp_path / "points.LAZ"
    WRITERS[path.name](path, POINTS)
    content = bytearray(path.read_bytes())
    (table_at,) = struct.unpack_from("<q", content, *struct.unpack_from("<I", content, 96))
    struct.pack_into("<I", content, 100 if count == "records" else table_at + 4, 100_000)
    path.write_bytes(content)
    with pytest.raises(InputError, match="claims more than the file holds"):
        read_scan(path)


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "points.obj"])
def test_too_many_points_are_refused(tmp_path, monkeypatch, name):
    WRITERS[name](tmp_path / name, POINTS)
    monkeypatch.setattr(limits, "MAX_POINTS", 700)
    with pytest.raises(InputError, match="past the limit of 700"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize(("name", "gib"), [("a.ply", 8), ("a.csv", 4), ("a.obj", 1), ("a.glb", 1)])
def test_too_large_a_file_is_refused(tmp_path, name, gib):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(gib * 2**30 + 1)
    with pytest.raises(InputError, match=f"past the limit of {gib} GiB"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "Draco. Export a GLB without"),
        ({"accessors": [{"count": 10**9, "type": "VEC3", "componentType": 5126}]}, "claims more"),
    ],
)
def test_glb_headers_are_checked(tmp_path, header, cause):
    write_bare_glb(tmp_path / "scan.glb", header)
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "scan.glb")


@pytest.mark.parametrize(
    ("name", "instead"), [("a.usdz", "GLB"), ("a.E57", "LAS"), ("a.drc", "PLY")]
)
def test_other_formats_name_what_to_export(name, instead):
    with pytest.raises(InputError, match=f"Export {instead}"):
        read_scan(name)


def test_npy_is_never_unpickled(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(tmp_path / "scan.npy", np.array([Touch()]))
    with pytest.raises(InputError, match="Python objects"):
        read_scan(tmp_path / "scan.npy")
    assert not (tmp_path / "ran").exists()


def test_links_are_not_followed_to_the_network(tmp_path):
    with file_server() as server:
        (tmp_path / "a.obj").write_text(f"mtllib {server.url}/a.mtl\nv 0 0 0\n")
        write_bare_glb(tmp_path / "a.glb", {"buffers": [{"uri": f"{server.url}/a.bin"}]})
        assert len(read_scan(tmp_path / "a.obj")) == 1
        with pytest.raises(InputError):
            read_scan(tmp_path / "a.glb")
    assert not server.requests
