import numpy as np
import pytest

from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import read_scan

ROWS = "0.5,1.25,-2,10,20,30\n1.5,2,0.125,200,100,0\n"
HEADER = "x,y,z,r,g,b\n"
GERMAN = (HEADER + ROWS).replace(",", ";").replace(".", ",")


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "scan.csv").write_bytes(text.encode(encoding))
    return read_scan(tmp_path / "scan.csv")


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "\ufeff" + (HEADER + ROWS).replace("\n", "\r\n"),
        GERMAN,
        GERMAN.replace(";", " "),
        "sep=;\n" + GERMAN + ";;;;;\n",
        "Küche, 2nd floor\n\n" + HEADER.upper() + "\n" + ROWS.replace("\n", "\n,,,,,\n"),
        "2\n" + ROWS.replace(",", "  "),
        ROWS.replace(",", ", ").replace("\n", ",\n"),
        "//X (m) Y (m) Z (m) Red Green Blue\n" + ROWS.replace(",", " "),
        'x,y,z,r,g,b\n"0,5","1,25",-2,10,20,30\n"1,5",2,"0,125",200,100,0\n',
        "kind,b,g,r,z,y,x\nwall,30,20,10,-2,1.25,0.5\nbed,0,100,200,0.125,2,1.5\n",
        "1,0.5,1.25,-2,10,20,30\n2,1.5,2,0.125,200,100,0\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    scan = read(tmp_path, text)
    np.testing.assert_array_equal(scan.positions, [[0.5, 1.25, -2], [1.5, 2, 0.125]])
    np.testing.assert_array_equal(scan.colors, [[10, 20, 30], [200, 100, 0]])


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (HEADER + ROWS, "utf-16", "Save it as UTF-8"),
        ("1,250\t900\t2,400\n", "utf-8", "1,250 could mark decimals or thousands"),
        (ROWS + "1,2,oops,4,5,6\n", "utf-8", "oops"),
        (ROWS + "1,2,3,4,5,6,7\n", "utf-8", "line 3"),
        ("some notes\n", "utf-8", "no rows of x, y and z"),
    ],
)
def test_unclear_tables_are_refused_with_the_cause(tmp_path, text, encoding, cause):
    with pytest.raises(InputError, match=f"scan.csv: .*{cause}"):
        read(tmp_path, text, encoding)


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?", "#WERT!"])
def test_a_failed_formula_is_a_non_finite_point_and_no_comment(tmp_path, cell):
    pairs = 20_000  # so many that some lie across the blocks in which the file is read
    rows = f"{cell},2,3,4,5,6\n1,2,3,4,5,6\n" * pairs
    scan = read(tmp_path, f"{HEADER}{rows}# the end\n#7,8,9,1,2,3\n")
    np.testing.assert_array_equal(scan.positions, [[np.nan, 2, 3], [1, 2, 3]] * pairs)


def test_a_hash_in_a_text_cell_does_not_cut_off_its_row(tmp_path):
    scan = read(tmp_path, "part,x,y,z\nfloor,1,2,3\nwall #2,4,5,6\n# done, at last\n")
    assert scan.positions.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize("label", [None, "Total"])
@pytest.mark.parametrize("decimals", [0, 2, 6])
def test_a_row_of_sums_is_no_point(tmp_path, decimals, label):
    values = np.random.default_rng(0).uniform(0, [5, 4, 3, 255, 255, 255], (500, 6))
    *rows, sums = ([f"{x:.{decimals}f}" for x in row] for row in (*values, values.sum(0)))
    text = HEADER + "".join(",".join(row) + "\n" for row in rows)
    plain, summed = (
        read(tmp_path, text),
        read(tmp_path, text + ",".join([label or sums[0], *sums[1:]])),
    )
    assert len(plain) == 500
    np.testing.assert_array_equal(summed.colors, plain.colors)
