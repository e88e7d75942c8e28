import numpy as np
import pytest
from pye57 import E57, libe57

from tests.scan_files import write_e57
from vote2cap_detr.io.scans import e57, read_scan


def test_stations_are_joined_by_their_poses(tmp_path, monkeypatch):
    monkeypatch.setattr(e57, "_CHUNK_POINTS", 2)
    points = np.array([[1, 0, 0, 9, 8, 7], [0, 2, 0, 6, 5, 4], [0, 0, 3, 3, 2, 1]], float)
    quarter_turn = (0.5**0.5, 0, 0, 0.5**0.5)
    write_e57(tmp_path / "a.e57", points, [((1, 0, 0, 0), (0, 0, 0)), (quarter_turn, (5e6, 0, 0))])
    scan = read_scan(tmp_path / "a.e57")
    moved = [[5e6, 1, 0], [5e6 - 2, 0, 0], [5e6, 0, 3]]
    np.testing.assert_allclose(scan.positions, [*points[:, :3], *moved], atol=1e-6, rtol=0)
    np.testing.assert_array_equal(scan.colors, [*points[:, 3:]] * 2)


def write_station(path, fields, white):
    with E57(str(path), "w") as file:
        image = file.image_file
        station, prototype, limits = (libe57.StructureNode(image) for _ in range(3))
        arrays = {name: np.array(values, float) for name, values in fields.items()}
        buffers = libe57.VectorSourceDestBuffer()
        for name, values in arrays.items():
            whole = isinstance(fields[name][0], int)
            node = libe57.IntegerNode(image, 0, 0, 65535) if whole else libe57.FloatNode(image, 0.0)
            prototype.set(name, node)
            buffers.append(libe57.SourceDestBuffer(image, name, values, len(values), True, True))
        if white:
            limits.set("colorRedMaximum", libe57.IntegerNode(image, white))
            station.set("colorLimits", limits)
        points = libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True))
        station.set("points", points)
        file.data3d.append(station)
        writer = points.writer(buffers)
        writer.write(len(values))
        writer.close()


@pytest.mark.parametrize(("white", "level"), [(65535, 257), (None, 51400)])
def test_spherical_points_with_16_bit_colours_and_missed_returns(tmp_path, white, level):
    fields = {
        "sphericalRange": [2.0, 0.0, 3.0],
        "sphericalAzimuth": [np.pi / 2, 0, 0],
        "sphericalElevation": [0.0, 0, np.pi / 2],
        "sphericalInvalidState": [0, 2, 0],
        **{f"color{channel}": [level] * 3 for channel in ("Red", "Green", "Blue")},
    }
    write_station(tmp_path / "a.e57", fields, white)
    scan = read_scan(tmp_path / "a.e57")
    np.testing.assert_allclose(scan.positions, [[0, 2, 0], [0, 0, 3]], atol=1e-9)
    np.testing.assert_allclose(scan.colors, level / 257, atol=1e-4)
