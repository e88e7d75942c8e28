import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.datasets.converters.tables import (
    Row,
    check_decimal_marks,
    read_scan_ids,
    read_table,
)
from vote2cap_detr.errors import InputError

COLUMNS = ("scan_id", "text")


@given(
    texts=st.lists(st.text('aé ,;|\t\n"').map(str.strip), max_size=4),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    title=st.sampled_from([[], [["My rooms, 2nd floor"], []]]),
)
def test_a_table_reads_alike_however_saved(tmp_path_factory, texts, separator, encoding, title):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        rows = [[text, "x", "room"] for text in texts]
        header = ["TEXT", "other", " Scan ID"]
        csv.writer(file, delimiter=separator).writerows([*title, header, ["", "", ""], *rows])
    cells = [row.cells for row in read_table(path, COLUMNS)]
    assert cells == [{"scan_id": "room", "text": text} for text in texts]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"scan_id,words\nroom,a bed", "columns scan_id, text"),
        (b"scan_id,text\nroom,a big, red bed", "line 2: more cells"),
        (b'scan_id,text\nroom,"a bed\nroom,a chair\n', "quote"),
        ("scan_id,text\nroom,café".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, content, cause):
    (tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "table.csv", COLUMNS)


@pytest.mark.parametrize(
    ("other", "number", "is_clear"),
    [
        *[("0,5", "1,250", True), ("0.5", "1.250", True), ("2", "1.250", True)],
        *[("800", "1,250", False), ("0.5", "1,250", False), ("2", "1,250", False)],
        *[("800", "1.250", False), ("0,5", "1.250", False)],
    ],
)
def test_thousands_are_not_taken_for_decimals(other, number, is_clear):
    rows = [Row("line 2", {"x": other, "y": number})]
    if is_clear:
        check_decimal_marks(rows, "xy")
        assert rows[0].number("y") == 1.25
    else:
        with pytest.raises(InputError, match=r"line 2: y .* Write 1250 or 1\.2500"):
            check_decimal_marks(rows, "xy")


def test_a_list_as_windows_saves_it(tmp_path):
    (tmp_path / "list.txt").write_bytes(b"\xef\xbb\xbfb \r\n\r\na\r\nb")
    assert read_scan_ids(tmp_path / "list.txt") == ["b", "a"]
