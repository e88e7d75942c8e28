from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_cli import main
from vote2cap_detr.datasets.converters import Split, convert_custom, convert_splits
from vote2cap_detr.datasets.converters.custom.scan import instances_from_boxes
from vote2cap_detr.datasets.converters.source import SourceScan
from vote2cap_detr.datasets.scan_dataset import ScanDataset
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.vocabulary import write_vocabulary
from vote2cap_detr.text.vocabulary import Vocabulary

FILES = {
    "classes.txt": "lathe\npallet truck\nbin\n",
    "train.txt": "hall\nempty room\n",
    "val.txt": "store\n",
    "test.txt": "yard\n",
    "objects.csv": """\
scan_id,object_id,class,x,y,z,size_x,size_y,size_z
hall,700,Pallet Truck,1,1,1,0.5,0.5,0.5
hall,3,lathe,1,1,1,1.5,1.5,1.5
store,0,bin,0.5,0.5,0.5,1,1,1
""",
    "descriptions.csv": """\
scan_id,object_id,description
hall,700,"A red truck, by the lathe."
store,0,a bin
""",
}


@pytest.fixture
def own(empty):
    (empty.raw / "scans").mkdir(parents=True)
    for name, text in FILES.items():
        (empty.raw / name).write_text(text)
    rng = np.random.default_rng(0)
    for name in ("hall", "empty room", "store", "yard"):
        columns = (
            rng.uniform(0, 2, (2000, 3)),
            rng.integers(256, size=(2000, 3)),
            [[0, 0, 1]] * 2000,
        )
        np.save(empty.raw / f"scans/{name}.npy", np.hstack(columns))
    return empty


def test_own_scans_classes_and_descriptions_become_a_data_set(own):
    main(["create-data", "custom", "--data", str(own.raw), "--out-dir", str(own.out.root)])
    dataset = ScanDataset(str(own.out.root), "train", source="custom")
    assert list(dataset.metainfo["classes"]) == ["lathe", "pallet truck", "bin"]
    assert dataset.descriptions() == [[["a", "red", "truck", ",", "by", "the", "lathe", "."]]]

    hall, empty_room = own.scans("custom", "train")
    assert [(item["object_id"], item["label"]) for item in hall["objects"]] == [(3, 0), (700, 1)]
    assert (empty_room["labelled"], empty_room["objects"]) == (True, [])
    assert not own.scans("custom", "test")[0]["labelled"]
    reach = np.abs(own.points("hall")[:, :3] - 1).max(axis=1)
    expected = np.select([reach < 0.26, reach < 0.76], [2, 1])
    np.testing.assert_array_equal(own.instances("hall"), expected)


def test_a_scan_in_two_splits_is_pointed_out(own, capsys):
    for listed, warned in (("store", False), ("store\nhall", True)):
        (own.raw / "val.txt").write_text(listed)
        convert_custom(own.raw, own.out.root)
        assert ("such as hall, are also training scans" in capsys.readouterr().out) == warned


def test_an_edited_box_is_converted_again(own):
    convert_custom(own.raw, own.out.root, workers=1)
    table = FILES["objects.csv"].replace(",", ";").replace("0.5;1;1;1", "0,5;1;1;0,25")
    (own.raw / "objects.csv").write_text(table)
    convert_custom(own.raw, own.out.root, workers=1)
    assert own.scans("custom", "val")[0]["objects"][0]["box"] == [0.5, 0.5, 0.5, 1, 1, 0.25]


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("objects.csv", "bin", "crate", "line 4: class 'crate' is not in classes.txt"),
        ("objects.csv", "700", "3", "line 3: object_id '3' appears twice"),
        ("objects.csv", "1,1,1\n", "1,1,0\n", "size_z '0' must be above 0"),
        ("objects.csv", "bin,0.5", "bin,nan", "x 'nan' is not a number"),
        ("objects.csv", "bin,0.5", "bin,50", "boxes of store do not sit on the points"),
        ("descriptions.csv", "store,0", "store,1", "line 3: describes object 1"),
        ("descriptions.csv", "store", "shed", "named 'shed', but found none"),
        ("val.txt", "store", "yard", "none of its scans has a box"),
    ],
)
def test_a_mistake_is_named(own, name, old, new, cause):
    (own.raw / name).write_text(FILES[name].replace(old, new))
    with pytest.raises(InputError, match=cause):
        convert_custom(own.raw, own.out.root, workers=1)


def test_a_cloud_without_normals_gets_them(own):
    path = own.raw / "scans/store.npy"
    np.save(path, np.load(path)[:, :6] * [1, 1, 0, 1, 1, 1])
    convert_custom(own.raw, own.out.root, workers=1, units="m")
    np.testing.assert_allclose(own.points("store")[:, 6:], [[0, 0, 1]] * 2000, atol=1e-6)


def test_what_is_left_out_is_counted(own, capsys):
    (own.raw / "descriptions.csv").write_text(FILES["descriptions.csv"] + "hall,3,\nhall,3, - \n")
    (own.raw / "objects.csv").write_text(FILES["objects.csv"] + "yard,0,bin,1,1,1,1,1,1\n")
    (own.raw / "test.txt").unlink()
    write_vocabulary(own.raw / "words.json", Vocabulary.from_descriptions(["a,.", ["by", "the"]]))
    convert_custom(own.raw, own.out.root, vocabulary=own.raw / "words.json", workers=1)
    said = capsys.readouterr().out
    assert "Skipping 2 of 4 descriptions as empty" in said
    assert "Skipping 1 labelled scans that are on no list, such as yard" in said
    assert "lacks 3 words of the training descriptions (3 of 8 tokens), such as 'red'" in said
    assert own.scans("custom", "train")[0]["objects"][0]["descriptions"] == []


@given(st.permutations([1, 2, 3, 4]))
def test_a_point_goes_to_the_smallest_box_around_it(sizes):
    objects = [{"object_id": size, "box": [0, 0, 0, size, size, size]} for size in sizes]
    xyz = np.array([[0, 0, 0], [0.5, 0, 0], [0, -0.8, 0], [1, 1, 1.9], [0, 0, 2.1]])
    assert instances_from_boxes(xyz, objects).tolist() == [2, 2, 3, 5, 0]


@dataclass(frozen=True)
class OneLathe:
    scan_id: str
    files: list[Path]

    def object_ids(self):
        return {0}

    def read(self):
        points = np.load(self.files[0])
        lathe = dict(object_id=0, label=0, box=[1, 1, 1, 2, 2, 2], descriptions=[])
        return SourceScan(points, np.ones(len(points), int), [lathe])


def test_a_source_of_ones_own_is_read_until_its_scans_change(own):
    scans = [OneLathe("hall", [own.raw / "scans/hall.npy"])]
    convert_splits([Split("mine", "train", scans)], ["lathe"], own.out.root)
    assert ScanDataset(str(own.out.root), "train", source="mine")[0]["num_points"] == 2000

    (own.out.root / "notes_train.json").write_text("[]")
    convert_custom(own.raw, own.out.root, workers=1)
    assert not own.out.index("mine", "train").exists()
    assert (own.out.root / "notes_train.json").exists()
