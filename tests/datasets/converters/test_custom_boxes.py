"""Own boxes arrive on their objects, however they and their scans were written, or are refused."""

import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vote2cap_cli import main
from vote2cap_detr.datasets.converters import convert_custom
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.vocabulary import read_vocabulary

BOXES = np.array(
    [
        [1.0, 3.9, 0.3, 1.6, 2.0, 0.6],
        [3.4, 1.0, 0.4, 0.8, 1.4, 0.8],
        [1.0, 0.4, 0.9, 1.4, 0.5, 1.8],
        [3.3, 4.2, 0.55, 0.5, 1.1, 1.1],
        [2.0, 2.0, 0.25, 1.0, 0.5, 0.5],
    ]
)
CENTRES, SIZES = BOXES[:, :3], BOXES[:, 3:]
ACROSS = np.c_[CENTRES, SIZES[:, [1, 0, 2]]]  # a quarter turn gives BOXES
SCANS = ("a", "b", "c")
Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # points @ Y_UP have y up
SIGNS = np.array([[x, y, z] for z in (-1, 1) for x, y in ((-1, -1), (-1, 1), (1, 1), (1, -1))])


def surface(box, rng, hidden):
    """Points on a box, but for its top (1) or its bottom (-1)."""
    faces = []
    for axis, side in [(0, -1), (0, 1), (1, -1), (1, 1), (2, -hidden)]:
        face = rng.uniform(-1, 1, (int(60 * np.prod(box[3:]) / box[3 + axis]) + 100, 3))
        face[:, axis] = side
        faces.append(box[:3] + face * box[3:] / 2)
    return np.vstack(faces)


def write_scans(data, move=lambda xyz: xyz, scans=SCANS):
    rng = np.random.default_rng(0)
    room = surface(np.array([2, 2.5, 1.3, 4, 5, 2.6]), rng, hidden=1)
    xyz = np.vstack([room, *(surface(box, rng, hidden=-1) for box in BOXES)])
    for name in scans:
        np.save(data.raw / f"scans/{name}.npy", np.c_[move(xyz), rng.integers(256, size=xyz.shape)])


def write_table(data, boxes, scans=SCANS, **columns):
    header = ",".join(["scan_id,object_id,class,x,y,z,size_x,size_y,size_z", *columns])
    rows = [
        [name, n, "cot", *box, *columns.values()]
        for name in SCANS
        for n, box in enumerate(boxes if name in scans else BOXES)
    ]
    (data.raw / "objects.csv").write_text(
        "\n".join([header, *(",".join(map(str, r)) for r in rows)])
    )


def write_labels(data, objects, **settings):
    (data.raw / "labels").mkdir()
    for name in SCANS:
        content = dict(folder="pointclouds", filename=f"{name}.npy", path="", objects=objects)
        (data.raw / f"labels/{name}.json").write_text(json.dumps(content))
    if settings:
        (data.raw / "labels/_classes.json").write_text(json.dumps(settings))


def by_centroid(boxes, angles):
    def named(names, values):
        return dict(zip(names, values, strict=True))

    return [
        dict(
            name="Cot",
            centroid=named("xyz", box[:3]),
            dimensions=named(("length", "width", "height"), box[3:]),
            rotations=named("xyz", angles),
        )
        for box in boxes
    ]


def converted(data, **options):
    convert_custom(data.raw, data.out.root, workers=1, **options)
    return np.array([item["box"] for item in data.scans("custom", "train")[0]["objects"]])


@pytest.fixture
def own(empty):
    (empty.raw / "scans").mkdir(parents=True)
    for name, text in (("classes", "cot"), ("train", "a\nb"), ("val", "c")):
        (empty.raw / f"{name}.txt").write_text(text)
    write_scans(empty)
    return empty


def test_a_scan_near_the_origin_keeps_its_coordinates(own):
    write_scans(own, lambda xyz: xyz + 30)
    write_table(own, boxes := np.c_[CENTRES + 30, SIZES])
    np.testing.assert_array_equal(converted(own), boxes)


@pytest.mark.parametrize(
    ("axes", "factor", "shift", "flags", "said"),
    [
        (np.eye(3), 1000, 0, ["--units", "mm"], "z is up, a unit is 0.001 m"),
        (Y_UP, 100, 0, ["--up", "y", "--units", "cm"], "y is up, a unit is 0.01 m"),
        (Y_UP, 1, 0, [], "y is up, a unit is 1 m"),
        (np.eye(3), 0.2, 0, ["--scale", "5"], "z is up, a unit is 5 m"),
        (np.eye(3), 1, [500_000, 5_400_000, 300], [], "moved to the origin"),
    ],
)
def test_boxes_move_with_their_scan(own, capsys, axes, factor, shift, flags, said):
    write_table(own, BOXES)
    converted(own)
    points, instances = own.points("a"), own.instances("a")

    write_scans(own, lambda xyz: factor * xyz @ axes + shift)
    sizes = factor * ACROSS[:, 3:] @ abs(axes)
    write_table(own, np.c_[factor * CENTRES @ axes + shift, sizes], yaw=90)
    main(["create-data", "custom", "--data", str(own.raw), "--out-dir", str(own.out.root), *flags])
    assert said in capsys.readouterr().out
    boxes = [item["box"] for item in own.scans("custom", "train")[0]["objects"]]
    np.testing.assert_allclose(boxes, BOXES, atol=1e-6)
    np.testing.assert_allclose(own.points("a")[:, :6], points[:, :6], atol=1e-5)
    np.testing.assert_array_equal(own.instances("a"), instances)


def test_a_height_scales_each_scan_and_its_boxes(own):
    write_scans(own, lambda xyz: 0.2 * xyz, scans=["a"])
    write_table(own, 0.2 * BOXES, scans=["a"])
    np.testing.assert_allclose(converted(own, height=2.6), BOXES, rtol=0.02)
    for name in SCANS:
        np.testing.assert_allclose(np.ptp(own.points(name)[:, :3], axis=0), [4, 5, 2.6], rtol=0.02)


def test_units_that_suit_only_some_scans_are_refused(own):
    write_scans(own, lambda xyz: xyz / 0.3048, scans=["b"])
    write_table(own, BOXES / 0.3048, scans=["b"])
    with pytest.raises(InputError, match=r"b\.npy: .*--units ft.*holds for all scans"):
        converted(own)
    with pytest.raises(InputError, match=r"--units ft .* not suit a, c: a would measure 1.2 × 1.5"):
        converted(own, units="ft")
    with pytest.raises(InputError, match=r"--scale 1 .* not suit b: "):
        converted(own, scale=1)
    assert not own.out.index("custom", "train").exists()
    np.testing.assert_allclose(converted(own, units="ft", trust_boxes=True), BOXES * 0.3048)


@pytest.mark.parametrize("stretch", [(1, 1, 0.3), (1, 1, 2.5)])
def test_a_scan_that_is_only_low_or_tall_is_taken(own, stretch):
    write_scans(own, lambda xyz: xyz * stretch, scans=["a"])
    write_table(own, boxes := BOXES * np.tile(stretch, 2), scans=["a"])
    np.testing.assert_array_equal(converted(own, units="m", up="z"), boxes)


def test_an_up_that_suits_only_some_scans_is_refused(own):
    write_scans(own, lambda xyz: xyz @ Y_UP, scans=["b"])
    write_table(own, np.c_[CENTRES @ Y_UP, SIZES @ abs(Y_UP)], scans=["b"])
    with pytest.raises(InputError, match=r"--up=y .* not suit a, c: a seems to have z up"):
        converted(own, up="y", units="m")


@pytest.mark.parametrize("angles", [(25, 0, 0), (115, 0, 0), (0, 0, 30), (10, -15, 20)])
@pytest.mark.parametrize("by_vertices", [False, True])
def test_a_scan_is_levelled_and_turned_with_its_turned_boxes(own, capsys, angles, by_vertices):
    turn = Rotation.from_euler("xyz", angles, degrees=True)
    write_scans(own, turn.apply)
    corners = [turn.apply(box[:3] + SIGNS * box[3:] / 2).tolist() for box in BOXES]
    outlines = [dict(name="cot", vertices=each) for each in corners]
    centroids = by_centroid(np.c_[turn.apply(CENTRES), SIZES], angles)
    write_labels(own, outlines if by_vertices else centroids)
    np.testing.assert_allclose(converted(own), BOXES, atol=0.05)
    np.testing.assert_allclose(np.ptp(own.points("a")[:, :3], axis=0), [4, 5, 2.6], atol=0.05)
    said = capsys.readouterr().out
    assert "3 of 3 scans, such as a: levelled or turned" in said
    assert "left tilted" not in said


def test_a_tilted_scan_stays_so_only_for_plain_boxes(own, capsys):
    turn = Rotation.from_euler("x", 15, degrees=True)
    write_scans(own, turn.apply, scans=["a", "d"])
    (own.raw / "test.txt").write_text("d")
    write_table(own, boxes := np.c_[turn.apply(CENTRES), SIZES @ abs(turn.as_matrix().T)], ["a"])
    np.testing.assert_array_equal(converted(own), boxes)
    assert "1 of 4 scans, such as a: left tilted" in capsys.readouterr().out
    assert np.ptp(own.points("d")[:, 2]) == pytest.approx(2.6, abs=0.05)


def test_unnamed_millimetres_are_refused(own):
    write_scans(own, lambda xyz: 1000 * xyz)
    write_table(own, 1000 * BOXES)
    with pytest.raises(InputError, match=r"a\.npy: .*--units"):
        converted(own)


@pytest.mark.parametrize(
    ("column", "angle", "unit"),
    [
        ("yaw", 1.5708, "radians"),
        ("yaw", -90, "degrees"),
        ("Heading (deg)", 270, "degrees"),
        ("rotation_z", -1.5708, "radians"),
        ("rz", 90, "degrees"),
        ("yaw_angle_rad", 7.854, "radians"),
    ],
)
def test_a_turned_box_becomes_the_enclosing_one(own, capsys, column, angle, unit):
    write_table(own, ACROSS, **{column: angle, "roll": 0.0, "note": "new"})
    np.testing.assert_allclose(converted(own), BOXES, atol=1e-3)
    said = capsys.readouterr().out
    assert f"15 boxes are turned, by angles in {unit}" in said
    assert "ignoring the columns note." in said


def test_the_points_must_bear_out_a_guessed_unit(own):
    write_table(own, BOXES, yaw=1.5)
    with pytest.raises(InputError, match=r"look like radians.*yaw_deg or yaw_rad"):
        converted(own)
    write_table(own, BOXES, yaw_deg=1.5)
    np.testing.assert_allclose(converted(own), BOXES, atol=0.06)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (dict(pitch=0.3), "column pitch seems to turn"),
        (dict(qw=0.7, qz=0.7), "column qz seems to turn"),
        (dict(rx=10, rz=20), "both rx and rz turn"),
        (dict(heading="north"), "heading 'north' is not a number"),
    ],
)
def test_other_turns_are_not_ignored(own, columns, cause):
    write_table(own, BOXES, **columns)
    with pytest.raises(InputError, match=cause):
        converted(own)


@pytest.mark.parametrize(
    ("centres", "sizes", "cause"),
    [
        (CENTRES - SIZES * [0, 0, 0.5], SIZES, "centre of the bottom face"),
        (CENTRES - SIZES / 2, SIZES, "lowest corner"),
        (CENTRES - SIZES / 2, CENTRES + SIZES / 2, "opposite corners"),
        (CENTRES, SIZES / 2, "half sizes"),
        (CENTRES, SIZES * 2, "twice too large"),
        (CENTRES, SIZES[:, [1, 0, 2]], "in the order y, x, z"),
        (CENTRES, SIZES[:, [2, 0, 1]], "in the order z, x, y"),
        (CENTRES @ Y_UP, SIZES @ abs(Y_UP), "y up where the scan has z"),
        (CENTRES * 100, SIZES * 100, "100 times too large"),
        (CENTRES + 7, SIZES, "15 of 15 hold no point.*another frame"),
    ],
)
def test_boxes_beside_the_points_are_refused_with_the_cause(own, centres, sizes, cause):
    write_table(own, boxes := np.c_[centres, sizes])
    for _ in ("converting", "already converted"):
        with pytest.raises(InputError, match=f"do not sit on the points.*{cause}"):
            converted(own)
    assert not own.out.index("custom", "train").exists()
    np.testing.assert_array_equal(converted(own, trust_boxes=True), boxes)


def test_the_one_scan_in_another_frame_is_named(own):
    write_table(own, np.c_[CENTRES + 7, SIZES], scans=["b"])
    with pytest.raises(InputError, match="the boxes of b do not sit"):
        converted(own)


@pytest.mark.parametrize("seed", range(5))
def test_loosely_drawn_boxes_are_taken(own, seed):
    below, above = np.random.default_rng(seed).uniform(-0.03, 0.25, (2, *SIZES.shape))
    write_table(own, boxes := np.c_[CENTRES + (above - below) / 2, SIZES + above + below])
    np.testing.assert_array_equal(converted(own), boxes)


@pytest.mark.parametrize(
    ("objects", "settings"),
    [
        (by_centroid(ACROSS, [0, 0, 270]), {}),
        (by_centroid(ACROSS, [0, 0, -1.5708]), {}),
        (by_centroid(ACROSS, [0, 0, 1.5708]), {}),
        (by_centroid(ACROSS, [0, 0, 1.5708]), dict(format="centroid_rel")),
        (by_centroid(BOXES, [0, 0, 0.01]), dict(format="centroid_abs")),
        (by_centroid(np.c_[CENTRES, SIZES[:, [1, 2, 0]]], [90, 0, 90]), {}),  # x first, then z
    ],
)
def test_labelclouds_centroids(own, objects, settings):
    write_labels(own, objects, **settings)
    np.testing.assert_allclose(converted(own), BOXES, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_vertices_of_a_thin_box_may_come_in_any_order(own, seed):
    poster = np.array([3, 0, 1.5, 1, 0.004, 1])
    corners = poster[:3] + np.random.default_rng(seed).permutation(SIGNS) * poster[3:] / 2
    write_labels(own, [dict(name="cot", vertices=corners.tolist())])
    np.testing.assert_allclose(converted(own, trust_boxes=True), [poster], atol=1e-6)


def test_labelclouds_vertices_in_its_own_folders(own):
    turn = Rotation.from_euler("z", 90, degrees=True)
    corners = [(box[:3] + turn.apply(SIGNS * box[3:] / 2)).tolist() for box in ACROSS]
    classes = [dict(name="unassigned", id=0), dict(name="cot", id=1)]
    write_labels(own, [dict(name="cot", vertices=each) for each in corners], classes=classes)
    (own.raw / "classes.txt").unlink()
    (own.raw / "scans").rename(own.raw / "pointclouds")
    (own.raw / "descriptions.csv").write_text("scan_id,object_id,description\na,1,bench")
    np.testing.assert_allclose(converted(own), BOXES)
    second = own.scans("custom", "train")[0]["objects"][1]
    assert (second["label"], second["descriptions"]) == (1, [["bench"]])


def test_labelclouds_faults_are_named(own):
    write_labels(own, by_centroid(BOXES, [0, 0, 0]))
    path = own.raw / "labels/b.json"
    path.write_text(path.read_text().replace('"width"', '"depth"'))
    with pytest.raises(InputError, match=r"b\.json, object 0: dimensions\.width is missing"):
        converted(own)
    path.unlink()
    with pytest.raises(InputError, match="such as b, have no file"):
        converted(own)
    for path in own.raw.glob("labels/*"):
        path.rename(path.with_suffix(".txt"))
    with pytest.raises(InputError, match="KITTI text is not read"):
        converted(own)


def test_words_with_accents_reach_the_vocabulary(own):
    write_table(own, BOXES)
    table = "scan_id,object_id,description\na,0,neben der Tür"
    (own.raw / "descriptions.csv").write_text(table, encoding="utf-8")
    converted(own)
    assert read_vocabulary(own.out.vocabulary("custom")).words[4:] == ("der", "neben", "tür")


def test_the_shared_cases(shared, empty):
    shutil.copytree(shared / "cases/data/own_yaw", empty.raw)
    np.testing.assert_allclose(converted(empty)[0], [1, 3.9, 0.3, 1.6, 2, 0.6], atol=1e-4)
    convert_custom(shared / "cases/data/own_accents", empty.out.root, workers=1)
    [words] = empty.scans("custom", "train")[0]["objects"][0]["descriptions"]
    assert words == ["ein", "großes", "grünes", "bett", "neben", "der", "tür"]
