import json
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.file_server import file_server
from tests.scan_files import WRITERS
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import limits, read_scan

POINTS = np.random.default_rng(0).uniform(0, 200, (777, 9))
POINTS[:, 6:] = [0, 0, 1]
WITH_HEADER = [
    n for n in WRITERS if not n.endswith(("obj", "xyz", "txt", "csv", "pts", "asc", "bin"))
]


def cloud_of(count):
    return {
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}],
        "accessors": [{"bufferView": 0, "count": count, "type": "VEC3", "componentType": 5126}],
        "bufferViews": [{"buffer": 0, "byteLength": 12}],
        "buffers": [{"uri": "data:application/octet-stream;base64," + "A" * 16}],
    }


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
        ({"extensionsRequired": ["EXT_meshopt_compression"]}, "meshopt compression. Export a GLB"),
        ({"scenes": [{"nodes": [0]}], "nodes": [{"children": [0]}]}, "its own ancestor"),
        (cloud_of(10**9), "past the limit"),
        (cloud_of(10**6), "claims more"),
    ],
)
def test_glb_headers_are_checked(tmp_path, header, cause):
    write_bare_glb(tmp_path / "scan.glb", header)
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "scan.glb")


@pytest.mark.parametrize(
    ("name", "instead"), [("a.usdz", "GLB"), ("a.PTX", "E57"), ("a.spz", "a splat PLY")]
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
        write_bare_glb(tmp_path / "a.glb", cloud_of(1) | {"buffers": [{"uri": f"{server.url}/a"}]})
        assert len(read_scan(tmp_path / "a.obj")) == 1
        with pytest.raises(InputError, match="not in its folder"):
            read_scan(tmp_path / "a.glb")
    assert not server.requests


@pytest.mark.parametrize("uri", ["../outside.bin", "{}/outside.bin", "link.bin"])
def test_links_are_not_followed_out_of_the_folder(tmp_path, uri):
    (folder := tmp_path / "scans").mkdir()
    (tmp_path / "outside.bin").write_bytes(bytes(12))
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")
    write_bare_glb(folder / "a.glb", cloud_of(1) | {"buffers": [{"uri": uri.format(tmp_path)}]})
    with pytest.raises(InputError, match="not in its folder"):
        read_scan(folder / "a.glb")


@pytest.mark.parametrize(("name", "library"), [("a.e57", "pye57"), ("a.drc", "DracoPy")])
def test_a_missing_library_is_named(tmp_path, monkeypatch, name, library):
    (tmp_path / name).write_bytes(b"scan")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=f"{name}: .*pip install {library}"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("name", ["text.ply", "text.pcd", "points.obj", "points.xyz", "points.pts"])
@pytest.mark.parametrize("damage", [b"\x10", b"\x1f", b"\xff", b"\x00", b"O"])
@pytest.mark.parametrize("row", [0, 400])
def test_a_bad_line_is_named(tmp_path, name, damage, row):
    WRITERS[name](tmp_path / name, POINTS)
    lines = (tmp_path / name).read_bytes().splitlines()
    index = len(lines) - len(POINTS) + row
    lines[index] = lines[index].replace(b".", b"." + damage, 1)
    (tmp_path / name).write_bytes(b"\n".join(lines))
    with pytest.raises(InputError, match=f"{name}: line {index + 1} has"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("name", ["text.ply", "text.pcd", "points.obj"])
@pytest.mark.parametrize("kept", [3, 5])
def test_a_short_line_is_named(tmp_path, name, kept):
    WRITERS[name](tmp_path / name, POINTS)
    lines = (tmp_path / name).read_text().splitlines()
    lines[99] = " ".join(lines[99].split()[:kept])
    (tmp_path / name).write_text("\n".join(lines))
    with pytest.raises(InputError, match=f"{name}: line 100 has"):
        read_scan(tmp_path / name)
