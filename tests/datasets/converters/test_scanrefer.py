import shutil

import numpy as np
import pytest

from vote2cap_detr.datasets.converters import convert_scanrefer
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.vocabulary import read_vocabulary

VAL = "ScanRefer_filtered_val.json"


@pytest.mark.parametrize("inner", ["", "scannet_data"])
def test_the_real_sample_keeps_its_rows_and_descriptions(shared, empty, inner):
    sample, words = shared / "data/sample", shared / "data/meta/ScanRefer_vocabulary.json"
    convert_scanrefer(sample / inner, sample, empty.out.root, vocabulary=words, workers=1)
    scans = empty.scans("scanrefer", "val")
    counts = [len(item["descriptions"]) for scan in scans for item in scan["objects"]]
    assert (len(scans), sum(counts), np.count_nonzero(counts)) == (8, 699, 145)
    assert len(read_vocabulary(empty.out.vocabulary("scanrefer"))) == 3433

    source = f"{sample}/scannet_data/scene0003_00"
    np.testing.assert_array_equal(
        empty.points("scene0003_00"), np.load(f"{source}_aligned_vert.npy")
    )
    ids, instances = np.load(f"{source}_ins_label.npy"), empty.instances("scene0003_00")
    boxed = np.array([item["object_id"] + 1 for item in scans[3]["objects"]])
    np.testing.assert_array_equal(np.append(0, boxed)[instances], ids * np.isin(ids, boxed))


def test_pretraining_lists_every_scan_and_captioning_the_described_ones(rooms):
    tokens = ["a", " ", "zebra", *["very"] * 200]

    def describe_one(records):
        records[:] = [{**records[-1], "token": tokens}, {**records[-1], "token": []}]

    rooms.edit_json("ScanRefer_filtered_train.json", describe_one)
    rooms.convert()
    [scan], everything = rooms.scans("scanrefer", "train"), rooms.scans("scannet", "train")
    assert [item["descriptions"] for item in scan["objects"]] == [[], [], [tokens, []]]
    assert [item["descriptions"] for s in everything for item in s["objects"]] == [[]] * 6
    assert read_vocabulary(rooms.out.vocabulary("scanrefer")).words[4:] == ("very", "a", "zebra")


def test_scans_of_the_benchmark_need_only_a_mesh(rooms):
    mesh = "test0000_00/test0000_00_vh_clean_2.ply"
    (rooms.raw / "scans_test" / mesh).parent.mkdir(parents=True)
    shutil.move(rooms.raw / "scans" / mesh, rooms.raw / "scans_test" / mesh)
    (rooms.raw / "ScanRefer_filtered_test.json").unlink()
    rooms.convert()
    [scan] = rooms.scans("scanrefer", "test")
    assert (scan["labelled"], scan["objects"]) == (False, [])
    assert rooms.points("test0000_00")[:, :2].mean() > 1  # aligned rooms are centred


def test_without_the_benchmarks_list_its_source_is_named(rooms, capsys):
    for listing in rooms.raw.glob("ScanRefer_filtered_test.*"):
        listing.unlink()
    rooms.convert()
    assert "scanrefer_benchmark_data.zip" in capsys.readouterr().out
    assert not rooms.out.index("scanrefer", "test").exists()


def test_an_absent_test_split_is_skipped_and_its_old_index_goes(rooms, capsys):
    rooms.convert()
    shutil.rmtree(rooms.raw / "scans/test0000_00")
    rooms.convert()
    assert "Skipping the test split" in capsys.readouterr().out
    assert not list(rooms.out.root.glob("*_test.json"))


@pytest.mark.parametrize("layout", ["rooms", "arrays"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"object_id": "8"}, "object 8, which val0000_00 lacks"),
        ({"scene_id": "../train0000_00"}, "missing from .*scannetv2_val.txt"),
        ({"token": "a chair"}, "token: should be a valid list"),
        ({"object_id": True}, "object_id: must be a whole number"),
    ],
)
def test_a_bad_record_stops_before_any_work(request, layout, change, cause):
    data = request.getfixturevalue(layout)
    data.edit_json(VAL, lambda records: records[1].update(change))
    with pytest.raises(InputError, match=f"{VAL}, record 2: .*{cause}"):
        data.convert()
    assert not data.out.root.exists()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (VAL, "[]", "val split would be empty"),
        ("scannetv2_val.txt", "\n", "val split would be empty"),
        ("scannetv2_val.txt", "val0000_00\nval0009_00", "1 of its 2 scans are missing"),
        ("scannetv2_val.txt", "../../outside", "not a scan id"),
    ],
)
def test_a_bad_split_stops_before_any_work(rooms, name, content, cause):
    (rooms.raw / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        rooms.convert()
    assert not rooms.out.root.exists()


def test_meta_files_may_lie_elsewhere(rooms, tmp_path):
    shutil.move(rooms.raw / "scannetv2-labels.combined.tsv", tmp_path)
    with pytest.raises(InputError, match="--meta-dir"):
        rooms.convert()
    rooms.convert(meta_dir=tmp_path)
    assert len(rooms.scans("scannet", "train")) == 2


def test_scan2cap_walls_are_skipped_and_test_scans_unlabelled(arrays, capsys):
    arrays.edit_json(VAL, lambda records: records[0].update(object_id="5"))
    arrays.convert()
    assert "14 descriptions (skipped 1 " in capsys.readouterr().out
    assert not arrays.scans("scanrefer", "test")[0]["labelled"]


@pytest.mark.parametrize(
    ("ending", "array", "cause"),
    [
        ("aligned_vert", np.zeros((5, 6)), "not N × 9 numbers"),
        ("ins_label", np.zeros(5), r"\(5,\), not"),
        ("aligned_bbox", np.array([{}]), "not a whole NPY file of numbers"),
    ],
)
def test_a_wrong_array_is_named(arrays, ending, array, cause):
    np.save(arrays.raw / f"scannet_data/val0000_00_{ending}.npy", array)
    with pytest.raises(InputError, match=f"{ending}.npy: .*{cause}"):
        arrays.convert()
