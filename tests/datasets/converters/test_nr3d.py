import csv

import pytest

from vote2cap_detr.datasets.converters import convert_nr3d
from vote2cap_detr.errors import InputError

TABLE = """\
utterance,scan_id,extra,target_id
"The chair’s red, I think.",train0001_00,x,2
A bed,val0000_00,x,0
Far away,scene0999_00,x,0
"""


def convert(data, table=TABLE, **options):
    (data.raw / "nr3d.csv").write_text(table, encoding="utf-8")
    convert_nr3d(data.raw, data.raw, data.out.root, workers=1, **options)


def test_nr3d_joins_scanrefer_in_one_folder(rooms, capsys):
    rooms.convert()
    before = {path: path.read_bytes() for path in rooms.out.root.glob("*.json")}
    convert(rooms)
    output = capsys.readouterr().out
    assert "Skipping 1 of 3 descriptions" in output
    assert "3 of 3 scans are already converted" in output
    assert {path: path.read_bytes() for path in before} == before
    [scan] = rooms.scans("nr3d", "train")
    tokens = ["the", "chair", "’", "s", "red", ",", "i", "think", "."]
    assert (scan["scan_id"], scan["objects"][2]["descriptions"]) == ("train0001_00", [tokens])


def test_changing_shared_scans_removes_the_other_index(rooms, capsys):
    rooms.convert()
    convert(rooms, seed=1)
    assert not rooms.out.index("scanrefer", "train").exists()
    assert "scanrefer_train.json, whose scans have changed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("x,2", "x,40", "line 2: describes object 40"),
        ("x,2", "x,two", "line 2: target_id 'two'"),
        ("val0000", "val0001", "val split would be empty"),
    ],
)
def test_a_bad_table_is_named(rooms, old, new, cause):
    with pytest.raises(InputError, match=f"nr3d.csv.*{cause}"):
        convert(rooms, TABLE.replace(old, new))


def test_the_real_table_converts_also_from_a_spreadsheet(shared, empty, tmp_path, capsys):
    original, saved = shared / "data/text/nr3d_train_sampled1000.csv", tmp_path / "saved.csv"
    with saved.open("w", encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(original.read_text(encoding="utf-8").splitlines())
        csv.writer(file, delimiter=";").writerows([*rows, [""] * 16])
    results = []
    for path in (original, saved):
        convert_nr3d(shared / "data/sample", path, empty.out.root, workers=1)
        assert "Skipping 980 of 1000 descriptions" in capsys.readouterr().out
        results.append(empty.scans("nr3d", "train"))
    assert results[0] == results[1]
    assert sum(len(item["descriptions"]) for scan in results[0] for item in scan["objects"]) == 20
