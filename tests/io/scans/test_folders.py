import json

import numpy as np
import pytest

from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import find_scans, read_scan, scan_files, scan_name

POINTS = np.random.default_rng(0).uniform(0, 255, (50, 6))


def write_pointcept(folder):
    folder.mkdir()
    np.save(folder / "coord.npy", POINTS[:, :3])
    np.save(folder / "color.npy", POINTS[:, 3:])
    np.save(folder / "normal.npy", np.tile([0.0, 0, 1], (len(POINTS), 1)))
    np.save(folder / "segment20.npy", np.zeros(len(POINTS), int))
    return folder


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def test_a_folder_is_sorted_into_scans_their_parts_and_the_rest(tmp_path):
    links = {"buffers": [{"uri": "my%20scene.bin"}], "images": [{"uri": "textures/a.png"}, {}]}
    files = {
        "scene.gltf": json.dumps(links),
        "mesh.obj": "mtllib mesh.mtl\n",
        "mesh.mtl": "newmtl a\nmap_Kd -s 1 1 1 C:\\scans\\wall 1.jpg\n",
        "mesh.PLY": "ply\r\ncomment TextureFile atlas.png\r\nend_header\r\n",
        "damaged.gltf": "{",
    }
    parts = ["my scene.bin", "textures/a.png", "wall 1.jpg", "atlas.png"]
    rest = ["empty.obj", "phone.usdz", "raw.bin", ".hidden.ply", "notes.md", "old/a.ply"]
    write_files(tmp_path, files | dict.fromkeys(parts + rest, ""))
    write_pointcept(tmp_path / "office")

    contents = find_scans(tmp_path)
    assert " ".join(scan.name for scan in contents.scans) == (
        "damaged.gltf empty.obj mesh.PLY mesh.obj office phone.usdz raw.bin scene.gltf"
    )
    assert contents.passed_over == [tmp_path / "notes.md", tmp_path / "old"]
    names = [file.name for file in scan_files(tmp_path / "mesh.obj")]
    assert names == ["mesh.obj", "mesh.mtl", "wall 1.jpg"]
    assert scan_name(tmp_path / "scene.gltf") == "scene"


@pytest.mark.parametrize("named", ["", "coord.npy"])
def test_a_pointcept_folder_is_one_scan(tmp_path, named):
    folder = write_pointcept(tmp_path / "office.1")
    scan = read_scan(folder / named)
    np.testing.assert_array_equal(scan.positions, POINTS[:, :3])
    np.testing.assert_allclose(scan.colors, POINTS[:, 3:], atol=1e-4)
    assert scan.normals[0].tolist() == [0, 0, 1]
    assert scan_name(folder / named) == "office.1"
    assert [file.stem for file in scan_files(folder / named)] == ["coord", "color", "normal"]
    assert (find_scans(folder).scans, find_scans(folder).passed_over) == ([folder], [])


def test_pointcept_arrays_must_agree(tmp_path):
    folder = write_pointcept(tmp_path / "office")
    np.save(folder / "color.npy", POINTS[1:, 3:])
    with pytest.raises(InputError, match=r"color.npy has shape \(49, 3\)"):
        read_scan(folder)
