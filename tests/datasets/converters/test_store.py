from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from vote2cap_detr.datasets.converters import store
from vote2cap_detr.datasets.converters.scannet_scan import LabelledScan, ScanFiles, UnlabelledScan
from vote2cap_detr.datasets.converters.source import Sampling


def written(data):
    return {path.stem: path.stat().st_mtime_ns for path in data.out.root.glob("points/*")}


def test_only_changed_or_damaged_scans_are_converted_again(rooms, capsys):
    rooms.convert()
    before, points = written(rooms), rooms.points("val0000_00")
    info = rooms.raw / "scans/val0000_00/val0000_00.txt"
    words = info.read_text().split(" ")
    words[5] = f"{float(words[5]) + 1:.6f}"  # the shift along x
    info.write_text(" ".join(words))
    rooms.out.instances("test0000_00").write_bytes(b"")
    rooms.convert()
    changed = {scan_id for scan_id, time in written(rooms).items() if time != before[scan_id]}
    assert changed == {"val0000_00"}
    assert "2 of 4 scans are already converted" in capsys.readouterr().out
    assert rooms.instances("test0000_00").any()
    np.testing.assert_allclose(rooms.points("val0000_00")[:, 0], points[:, 0] + 1, atol=1e-5)


def test_scans_that_a_release_converted_still_count_as_converted(monkeypatch):
    """Their fingerprints hold the names of these classes and of their fields."""
    files, sampling = ScanFiles.in_folder(Path("scans/a")), Sampling(seed=0)
    scans = (
        LabelledScan("a", files, {"bed": 4}, sampling),
        UnlabelledScan("a", files.mesh, sampling),
    )
    state = SimpleNamespace(st_size=1, st_mtime_ns=2, st_ctime_ns=3)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "stat", lambda path: state)
        found = [store._fingerprint(scan)[:12] for scan in scans]
    assert found == ["8dcc8de2f2eb", "e40e69f97cb0"]


def test_points_depend_on_the_seed_but_not_on_the_workers(rooms):
    results = []
    for seed, workers in ((0, 1), (1, 1), (0, 2)):
        rooms.convert(seed=seed, workers=workers)
        results.append(rooms.out.points("val0000_00").read_bytes())
    assert results[0] == results[2] != results[1]


@pytest.mark.parametrize("last_write", range(8))
def test_an_interrupted_run_leaves_nothing_that_looks_finished(rooms, monkeypatch, last_write):
    rooms.convert()
    expected = {scan_id: rooms.points(scan_id) for scan_id in written(rooms)}
    write_array, writes = store.write_array, iter(range(8))

    def write_then_stop(*args):
        write_array(*args)
        if next(writes) == last_write:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(store, "write_array", write_then_stop)
        with pytest.raises(KeyboardInterrupt):
            rooms.convert(seed=1)
    assert [path.name for path in rooms.out.root.glob("*.json")] == ["scanrefer_vocabulary.json"]
    rooms.convert()
    for scan_id, points in expected.items():
        np.testing.assert_array_equal(rooms.points(scan_id), points)
