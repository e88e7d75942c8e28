import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vote2cap_detr.visualization import legend, picture, view
from vote2cap_detr.visualization.areas import MAX_AREAS, divide
from vote2cap_detr.visualization.discs import fit_discs
from vote2cap_detr.visualization.overview import name_areas
from vote2cap_detr.visualization.scene import Item, Scene, boxes_of, class_color
from vote2cap_detr.visualization.surface import build_surface

FLOOR = 3  # an upper storey


@pytest.fixture(scope="module")
def flat(room):
    """Four closed rooms in a row, of which the first is 3.5 m long and the others 5 m."""
    rooms = [room + np.array([x, 0, FLOOR, 0, 0, 0]) for x in (3.5, 8.5, 13.5)]
    return np.vstack([room * [0.7, 1, 1, 1, 1, 1] + [0, 0, FLOOR, 0, 0, 0], *rooms])


@pytest.fixture(scope="module")
def discs(flat):
    return fit_discs(flat[::3])


def scatter(count, extent=(18.5, 4), seed=0):
    plan = np.random.default_rng(seed).random((count, 2)) * extent
    return np.hstack([plan, np.tile([FLOOR + 0.3, 0.2, 0.2, 0.6], (count, 1))])


def test_a_room_is_not_divided(room):
    assert divide(fit_discs(room), scatter(70, (5, 4))) == []


def test_a_flat_is_divided_along_its_walls(discs):
    areas = name_areas(divide(discs, scatter(130)), azimuth=np.radians(-60))
    assert [*areas] == [*"ABCD"]
    starts = [area.bounds[0, 0] for area in areas.values()]
    np.testing.assert_allclose(starts, [0, 3.5, 8.5, 13.5], atol=0.15)


@settings(max_examples=20, deadline=None)
@given(st.integers(1, 700), st.tuples(st.floats(0, 300), st.floats(0, 300)), st.integers(0, 99))
def test_each_object_lies_in_exactly_one_area(discs, count, extent, seed):
    boxes = scatter(count, extent, seed)
    areas = divide(discs, boxes)
    assert len(areas) <= MAX_AREAS
    assert sorted(np.concatenate([area.objects for area in areas])) == [*range(count)]
    for (low, high), objects in areas:
        assert ((low <= boxes[objects, :2]) & (boxes[objects, :2] <= high)).all()


@pytest.fixture
def draw(flat, monkeypatch):
    """Gives the picture, and the numbers in the views and in the legends."""
    monkeypatch.setattr(picture, "_AREA_SIZE", np.array([500, 400]))
    numbers = {view: [], legend: []}
    for module, drawn in numbers.items():
        monkeypatch.setattr(module, "draw_badge", lambda *args, to=drawn: to.append(args[2]))

    def draw_(boxes, truths=None):
        items = [Item(box, "bin", class_color(0), ["a", "bin"]) for box in boxes.tolist()]
        scene = Scene("flat", build_surface(flat[::3], boxes_of(items)), items, truths, False)
        return picture.draw_picture(scene, flat[::3]), *map(sorted, numbers.values())

    return draw_


def test_each_of_200_objects_is_drawn_and_listed_once_and_no_ceiling_hides_it(draw):
    image, in_views, in_legends = draw(scatter(200))
    assert in_views == in_legends == [*range(1, 201)]
    red, green, blue = image[::4, ::4].astype(int).T
    assert (green > np.maximum(red, blue) + 80).mean() > 0.04
    assert not ((blue > 120) & (np.maximum(red, green) < 40)).any()


def test_the_picture_stays_within_its_limits_and_takes_boxes_far_from_any_point(draw, monkeypatch):
    monkeypatch.setattr(picture, "MAX_LISTED", 2)
    monkeypatch.setattr(picture, "MAX_PIXELS", 500_000)
    missed = Item([60, 2, FLOOR, 1, 1, 1], "desk", class_color(1))
    image, in_views, in_legends = draw(scatter(9), [missed])
    assert in_views == in_legends == [1, 2]
    assert 490_000 < image[..., 0].size <= 500_000
