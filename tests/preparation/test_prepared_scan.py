import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.preparation.scenes import furnished
from tests.scan_files import box_room
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import Scan, scan_from_array
from vote2cap_detr.io.scans.normals import inward_normals
from vote2cap_detr.preparation.cleaning import PointCounts, clean, first_occurrences, quantiles
from vote2cap_detr.preparation.options import ScanOptions
from vote2cap_detr.preparation.prepared_scan import prepare, sample_rows

ROOM = box_room()
ROWS = np.arange(len(ROOM))


def test_bad_points_are_dropped_and_counted():
    extra = np.array([[np.nan, 0, 0], [0, np.inf, 0], [80, 0, 0]])
    scan, counts = clean(Scan(np.r_[extra, ROOM[:, :3], ROOM[:5, :3]]))
    assert counts == PointCounts(read=len(ROOM) + 8, non_finite=2, repeated=5, stray=1)
    np.testing.assert_array_equal(scan.positions, ROOM[:, :3])


@pytest.mark.parametrize(("count", "reach"), [(150, 30), (300, 15), (1200, 8)])
def test_floaters_are_dropped_and_the_room_is_kept(count, reach):
    room = furnished(0)[:, :3]
    floaters = np.random.default_rng(0).uniform(-reach, reach, (count, 3))
    scan, _ = clean(Scan(np.r_[room, floaters]))
    np.testing.assert_array_equal(scan.positions[: len(room)], room)
    assert (np.ptp(scan.positions, axis=0) < np.ptp(room, axis=0) + 1.5).all()


def test_a_sparse_room_has_no_floaters():
    assert clean(Scan(furnished(0)[:400, :3]))[1].stray == 0


@given(st.integers(1, 300), st.floats(0, 1))
def test_quantiles(count, share):
    values = np.random.default_rng(count).normal(size=(count, 3))
    expected = np.quantile(values, (0, share), axis=0, method="nearest")
    np.testing.assert_array_equal(quantiles(values, (0, share)), expected)


@given(st.lists(st.tuples(*[st.sampled_from([0.0, -0.0, 1.0, 2.0, 1e6 + 1e-4, 1e6])] * 3)))
def test_first_occurrences(rows):
    expected = [row not in rows[:index] for index, row in enumerate(rows)]
    assert first_occurrences(np.reshape(rows, (-1, 3))).tolist() == expected


@given(st.integers(1, 50), st.integers(1, 50), st.booleans())
def test_rows_repeat_only_once_all_are_taken(count, wanted, keep_order):
    rows = sample_rows(count, wanted, 0, keep_order)
    assert len(rows) == wanted
    assert len(set(rows)) == min(count, wanted)
    assert not keep_order or (np.diff(rows[:count]) > 0).all()


def test_points_are_shuffled_by_the_seed():
    first, again, other = (sample_rows(100, 100, seed, False).tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert first != sorted(first)


@pytest.mark.parametrize("signs", [None, 0, 2, -1, np.where(ROWS % 2, 1, -1)[:, None]])
def test_normals_face_into_the_room(signs):
    given_normals = None if signs is None else ROOM[:, 6:] * signs
    normals = inward_normals(ROOM[:, :3], ROWS, given_normals)
    shell = (ROOM[:, 2] < 0.3) | (ROOM[:, 2] > 0.9)
    assert np.mean(np.vecdot(normals, ROOM[:, 6:])[shell] > 0.7) > 0.98
    np.testing.assert_allclose(np.linalg.norm(normals, axis=1), 1)


def test_sound_normals_are_kept():
    np.testing.assert_allclose(inward_normals(ROOM[:, :3], ROWS, ROOM[:, 6:]), ROOM[:, 6:])


@pytest.mark.parametrize("points", [ROOM[:, :3], ROOM[:, :6] * [1, 1, 1, 0, 0, 0]])
def test_a_scan_without_colour_needs_a_fill(points):
    scan = scan_from_array(points)
    with pytest.raises(InputError, match="--fill-color"):
        prepare(scan, ScanOptions(), 500, needs_color=True)
    prepare(scan, ScanOptions(), 500, needs_color=False)
    (storey,) = prepare(scan, ScanOptions(fill_color=(1, 2, 3)), 500, needs_color=True).storeys
    assert (storey.samples[0][:, 3:6] == [1, 2, 3]).all()


@pytest.mark.parametrize(
    "option",
    [
        dict(up="w"),
        dict(units="yd"),
        dict(fill_color=(300, 0, 0)),
        dict(scale=0),
        dict(height=np.nan),
    ],
)
def test_options_are_checked(option):
    with pytest.raises(InputError, match="must be"):
        ScanOptions(**option)
