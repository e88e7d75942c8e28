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
        "x,y,height,r,g,b\n" + ROWS,
        "x,y,z,color_r,color_g,color_b\n" + ROWS,
        "Position.X,Position.Y,Position.Z,Colour Red,Colour Green,Colour Blue\n" + ROWS,
        '"RGB:0","RGB:1","RGB:2","Points:0","Points:1","Points:2"\n'
        "10,20,30,0.5,1.25,-2\n200,100,0,1.5,2,0.125\n",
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
        (ROWS + "1,2,oops,4,5,6\n", "utf-8", "line 3 has 'oops'"),
        (GERMAN + "\n# more\n1;2,5;oops;4;5;6\n", "utf-8", "line 6 has 'oops'"),
        (ROWS + "1,nan,,4,5,6\nTotal,3,1,9,9,9\n", "utf-8", "line 4 has 'Total'"),
        ("x,y,z\nabout 1,2,3\n4,5,6\n", "utf-8", "line 2 has 'about 1'"),
        (ROWS + "1,2,3,4,5,6,7\n", "utf-8", "line 3"),
        ("some notes\n", "utf-8", "no rows of x, y and z"),
    ],
)
def test_unclear_tables_are_refused_with_the_cause(tmp_path, text, encoding, cause):
    with pytest.raises(InputError, match=f"scan.csv: .*{cause}"):
        read(tmp_path, text, encoding)


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "#NAME?"])
@pytest.mark.parametrize("header", ["", "x,y,z\n"])
@pytest.mark.parametrize("row", ["{0},2,3", "1,{0},3", "1,2,{0}", "{0},{0},{0}"])
@pytest.mark.parametrize("rows_above", [0, 2])
@pytest.mark.parametrize("separator", ", ")
def test_a_hashed_cell_is_refused_and_no_comment(
    tmp_path, cell, header, row, rows_above, separator
):
    above = header + "4,5,6\n" * rows_above
    text = f"{above}{row.format(cell)}\n7,8,9\n".replace(",", separator)
    with pytest.raises(InputError) as refusal:
        read(tmp_path, text)
    assert f"scan.csv: line {len(above.splitlines()) + 1} has '{cell}'" in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "#X,#Y,#Z\n1,2,3\n#7,8,9\n  # done, at last\n#TODO the rest\n4,5,6\n",
        "#Points 2\n1 2 3\n4 5 6 # the door\n",
        "x,y,z\r1,2,3 # first\r,,# a gap\r4,5,6\r",
        "part,x,y,z\nfloor,1,2,3\n#bed,7,8,9\nwall #2,4,5,6\n",
        'x,y,z,part\n1,2,3,"wall #2"\n4,5,6,"bed"\n',
        "x,slope,y,z,ratio\n1,#DIV/0!,2,3,0\n4,0,5,6,#N/A\n",
    ],
)
def test_comments_and_hashes_in_other_cells_cost_no_point(tmp_path, text):
    assert read(tmp_path, text).positions.tolist() == [[1, 2, 3], [4, 5, 6]]


def as_text(values):
    return "".join(",".join(map(str, row)) + "\n" for row in values)


@pytest.mark.parametrize("count", [20, 400, 2000])
@pytest.mark.parametrize("white", [1, 255, 65535])
def test_a_row_of_sums_is_no_point(tmp_path, count, white):
    values = np.random.default_rng(0).uniform(0, [5, 4, 3, white, white, white], (count, 6))
    scan = read(tmp_path, HEADER + as_text([*values, values.sum(axis=0)]))
    np.testing.assert_allclose(scan.colors, values[:, 3:] / white * 255, atol=1e-3)


@pytest.mark.parametrize("name", ["survey.pts", "survey.txt"])
@pytest.mark.parametrize("intensity", [(0, 255), (-2048, 2047), (0, 1), (0, 0)])
@pytest.mark.parametrize("blocks", [1, 3])
def test_pts_has_counts_and_an_intensity_before_the_colour(tmp_path, name, intensity, blocks):
    rng = np.random.default_rng(0)
    values = np.c_[
        rng.random((300, 3)), rng.uniform(*intensity, 300), rng.integers(0, 256, (300, 3))
    ]
    text = "".join(f"{len(block)}\n{as_text(block)}" for block in np.split(values, blocks))
    (tmp_path / name).write_text(text.replace(",", " "))
    scan = read_scan(tmp_path / name)
    np.testing.assert_allclose(np.c_[scan.positions, scan.colors], np.delete(values, 3, axis=1))


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        (f"3\n{ROWS}", "3 points and holds 2"),
        (f"2\n{ROWS}5\n{ROWS}", "7 points and holds 4"),
        (f"{HEADER}1200\n{ROWS}", "1,200 points and holds 2"),
    ],
)
def test_fewer_points_than_announced_are_refused(tmp_path, text, counts):
    with pytest.raises(InputError, match=f"announces {counts}.*mend or delete the count line"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,z,r,g,blau\n" + ROWS, "two of the three colours"),
        ("x,y,r,g,b\n1,2,3,4,5\n", "only two of x, y and z"),
        ("r,g,b,x,y\n1,2,3,4,5\n", "only two of x, y and z"),
        ("0,5;1,25;2\n1.250;2;3\n", "line 2 has '1.250', and other numbers have a comma"),
    ],
)
def test_lost_columns_and_mixed_decimal_marks_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_points_without_a_return_count_as_announced(tmp_path):
    assert len(read(tmp_path, f"3\n{ROWS}nan,nan,nan,nan,nan,nan\n")) == 2


def room_points(tint=1):
    """x y z r g b, in shades from warm to cool as rooms have them."""
    rng = np.random.default_rng(0)
    warmth = rng.uniform(-30, 30, (300, 1)) * [1, 0, -1] + rng.normal(0, 2, (300, 3))
    return np.c_[rng.random((300, 3)) * 4, (rng.uniform(40, 210, (300, 1)) + tint * warmth).round()]


@pytest.mark.parametrize("column", [3, 6])
@pytest.mark.parametrize(("tint", "noise"), [(1, 0), (1, 20), (1, 200), (0, 20)])
def test_the_intensity_in_pts_may_follow_the_colour(tmp_path, column, tint, noise):
    points = room_points(tint)
    intensity = np.random.default_rng(1).normal(points[:, 3:].mean(axis=1), noise).clip(0, 255)
    scan = read(tmp_path, "300\n" + as_text(np.insert(points, column, intensity, axis=1)))
    np.testing.assert_array_equal(scan.colors, points[:, 3:])


ROW = np.arange(300)


@pytest.mark.parametrize("indices", [[ROW + 1000], [ROW * 7 % 300], [ROW // 20, ROW % 20]])
@pytest.mark.parametrize(("count", "width"), [(300, 3), (300, 6), (30, 6)])
def test_indices_before_the_position_are_passed_over(tmp_path, indices, count, width):
    points = room_points()[:count, :width]
    scan = read(tmp_path, as_text(np.c_[np.transpose(indices)[:count], points]))
    np.testing.assert_allclose(scan.positions, points[:, :3])
    assert scan.colors is None if width == 3 else np.array_equal(scan.colors, points[:, 3:])


def test_whole_millimetres_are_positions(tmp_path):
    points = room_points()
    millimetres = (points[:, :3] * 1000).round()
    for ids in ([], [ROW + 1000]):
        scan = read(tmp_path, as_text(np.column_stack([*ids, millimetres, points[:, 3:] / 255])))
        np.testing.assert_array_equal(scan.positions, millimetres)


def test_a_raster_of_whole_millimetres_needs_names(tmp_path):
    points = (room_points() * [1000, 1000, 1000, 1, 1, 1]).round()
    with pytest.raises(InputError, match="positions could be columns 1 to 3 or 3 to 5"):
        read(tmp_path, as_text(np.c_[ROW // 20, ROW % 20, points]))


def test_colours_before_the_position_need_names(tmp_path):
    with pytest.raises(InputError, match="positions could be columns 1 to 3 or 4 to 6"):
        read(tmp_path, as_text(np.roll(room_points(), 3, axis=1)))


def test_a_count_in_cloudcompares_file_says_nothing_of_its_columns(tmp_path):
    values = np.random.default_rng(0).integers(256, size=(300, 7))
    (tmp_path / "cloud.asc").write_text(f"300\n{as_text(values)}")
    with pytest.raises(InputError, match="columns 4 to 6 or 5 to 7"):
        read_scan(tmp_path / "cloud.asc")


def test_an_odd_row_does_not_change_what_unnamed_columns_mean(tmp_path):
    values = np.random.default_rng(0).uniform(0, [5, 4, 3, 1, 255, 255, 255], (1000, 7))
    scan = read(tmp_path, as_text([*values, 500 * values[0]]))
    np.testing.assert_allclose(scan.colors[:-1], values[:, 4:], atol=1e-3)
    numbered = np.c_[[*range(999), 5000], values[:, :3]]
    np.testing.assert_allclose(read(tmp_path, as_text(numbered)).positions, values[:, :3])


def test_a_damaged_first_row_neither_shifts_columns_nor_passes_for_a_title(tmp_path):
    scan = read(tmp_path, ",1,2,3,4,5\n" + ROWS)
    np.testing.assert_array_equal(scan.positions[:2], [[np.nan, 1, 2], [0.5, 1.25, -2]])
    with pytest.raises(InputError, match="line 1 has 'about 1'"):
        read(tmp_path, "about 1,2,3,4,5,6\n" + ROWS)
    assert len(read(tmp_path, "Room 2 2024\n1 2 3\n")) == 1
