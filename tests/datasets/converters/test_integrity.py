"""Changed or damaged data stops a run, and converting again mends it."""

import shutil

import numpy as np
import pytest
from mmengine.registry import init_default_scope

from tests.datasets.converters.test_multiview import write_features
from vote2cap_detr.datasets import checksums
from vote2cap_detr.datasets.converters import convert_nr3d
from vote2cap_detr.datasets.prepared import COLUMNS
from vote2cap_detr.datasets.sampler import Draw
from vote2cap_detr.datasets.scan_dataset import ScanDataset
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.files import read_json, write_json

SCAN, OTHER = "train0000_00", "train0001_00"
LOAD = dict(type="LoadPointsFromFile", coord_type="DEPTH", load_dim=9, use_dim=9)


@pytest.fixture
def data(arrays):
    """Scans of one length, as nearly all real ones are, so that sizes tell nothing."""
    for path in [*arrays.raw.rglob("*_vert.npy"), *arrays.raw.rglob("*_label.npy")]:
        np.save(path, np.load(path)[:1000])
    arrays.convert(multiview=write_features(arrays))
    return arrays


def dataset(data, *pipeline):
    init_default_scope("mmdet3d")
    return ScanDataset(str(data.out.root), "train", multiview=True, pipeline=list(pipeline))


def convert_again(data):
    data.convert(multiview=data.raw / "features.hdf5")


def drop_checksums(data):
    for path in data.out.root.rglob("*.json"):
        content = read_json(path)
        for entry in content.get("data_list", [content]):
            entry.pop("checksums", None)
        write_json(path, content)


def contents(data):
    return {path: path.read_bytes() for path in data.out.root.glob("*/*.bin")}


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def zero_a_sector(path):
    with path.open("r+b") as file:
        file.seek(1024)
        file.write(bytes(512))


def swap(path):
    shutil.copy2(path.with_stem(OTHER), path)


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("damage", [zero, zero_a_sector, swap])
@pytest.mark.parametrize("with_checksums", [True, False])
def test_damage_stops_a_run_and_is_mended(data, kind, damage, with_checksums):
    if not with_checksums:
        drop_checksums(data)
    sound, running = contents(data), dataset(data)
    damage(data.out.array(kind, SCAN))
    assert running[1]["scan_id"] == OTHER
    with pytest.raises(InputError, match=f"{kind}.{SCAN}.bin is damaged"):
        running[0]
    with pytest.raises(InputError, match=f"mend the scan {SCAN}"):
        dataset(data)

    convert_again(data)
    assert contents(data) == sound
    assert running[0]["scan_id"] == SCAN
    assert dataset(data)[0]["checksums"].keys() == COLUMNS.keys()


@pytest.mark.parametrize(
    ("kind", "damage"),
    [
        *[(kind, zero) for kind in COLUMNS],
        *[("points", zero_a_sector), ("points", swap), ("instances", swap)],
    ],
)
def test_plain_damage_from_before_the_run_shows_without_checksums(data, kind, damage):
    drop_checksums(data)
    damage(data.out.array(kind, SCAN))
    with pytest.raises(InputError, match=f"is damaged: .*{SCAN}"):
        dataset(data)


def test_converting_without_the_features_does_not_bless_them(data):
    zero_a_sector(data.out.multiview(SCAN))
    data.convert()
    with pytest.raises(InputError, match="again with --multiview FILE"):
        dataset(data)


def test_new_points_are_not_paired_with_old_boxes(rooms):
    rooms.convert(max_points=500)
    running = ScanDataset(str(rooms.out.root), "train")
    rooms.convert(max_points=500, seed=1)
    with pytest.raises(InputError, match=f"has changed since .*{SCAN}"):
        running[0]


@pytest.mark.parametrize("with_checksums", [True, False])
def test_a_held_index_takes_the_same_result_and_no_other_points(data, with_checksums):
    if not with_checksums:
        drop_checksums(data)
    held = dataset(data).held_index()
    convert_again(data)
    held.check()
    path = next(data.raw.rglob(f"{OTHER}_aligned_vert.npy"))
    np.save(path, np.load(path)[::-1])
    data.convert()
    with pytest.raises(InputError, match=f"scan {OTHER} has changed since the run began\\."):
        held.check()
    data.out.index("scannet", "train").unlink()  # as while a conversion is under way
    with pytest.raises(InputError, match=OTHER):
        held.check()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda scans: scans[1]["objects"][0]["box"].reverse(), OTHER),
        (lambda scans: scans[1]["objects"][0]["descriptions"].append(["cot"]), OTHER),
        (lambda scans: scans.pop(0), SCAN),
        (lambda scans: scans.append(scans[0] | {"scan_id": "new"}), "new"),
    ],
)
def test_a_held_index_names_the_scan_whose_labels_have_changed(rooms, change, named):
    rooms.convert()
    held = ScanDataset(str(rooms.out.root), "train").held_index()
    index = read_json(path := rooms.out.index("scannet", "train"))
    change(index["data_list"])
    write_json(path, index)
    with pytest.raises(InputError, match=f"scannet_train.json: the scan {named} has changed"):
        held.check()


@pytest.mark.parametrize("with_checksums", [True, False])
def test_the_same_result_disturbs_nothing(data, tmp_path, with_checksums):
    rows = f"scan_id,target_id,utterance\n{SCAN},0,a bed\nval0000_00,0,a bed"
    (data.raw / "nr3d.csv").write_text(rows)
    convert_nr3d(data.raw, data.raw, data.out.root, workers=1)
    if not with_checksums:
        drop_checksums(data)
    running, states = dataset(data), [*map(checksums.file_state, contents(data))]
    data.raw = shutil.copytree(data.raw, tmp_path / "moved")
    convert_again(data)
    assert [*map(checksums.file_state, contents(data))] == states
    assert data.out.index("nr3d", "train").exists()

    shutil.copytree(data.out.root.rename(tmp_path / "backup"), data.out.root)
    assert running[0]["scan_id"] == SCAN


@pytest.mark.parametrize("damage", [zero, lambda path: path.write_bytes(b"cut short")])
def test_a_change_between_the_check_and_the_read_is_seen(data, damage):
    def spoil(results):
        damage(data.out.points(SCAN))
        return results

    with pytest.raises(InputError, match=SCAN):
        dataset(data, spoil, LOAD)[0]


def test_a_file_that_was_wrong_only_during_the_read_is_read_again(data):
    path, sample = data.out.points(SCAN), dict(type="PointSample", num_points=50)
    expected = dataset(data, LOAD, sample)[Draw(0, 7)]["points"].tensor
    pending = [shutil.copy(path, path.with_stem("sound"))]

    def spoil(results):
        if pending:
            zero(path)
        return results

    def mend(results):
        if pending:
            pending.pop().replace(path)
        return results

    assert dataset(data, spoil, LOAD, mend, sample)[Draw(0, 7)]["points"].tensor.equal(expected)


def test_each_state_of_a_settled_file_is_read_once(data, monkeypatch):
    reads, read = [], checksums._read_checksum
    monkeypatch.setattr(checksums, "_CLOCK_TICK", 0)
    monkeypatch.setattr(checksums, "_read_checksum", lambda path: reads.append(path) or read(path))
    for running in (dataset(data), dataset(data)):
        assert [running[n]["scan_id"] for n in (0, 1, 0)] == [SCAN, OTHER, SCAN]
    assert len(reads) == 2 * len(COLUMNS)
    zero(data.out.points(SCAN))
    with pytest.raises(InputError, match="is damaged"):
        running[0]
