from itertools import pairwise

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from vote2cap_detr.visualization.badges import BADGE_RADIUS, half_width, place_badges
from vote2cap_detr.visualization.legend import flow
from vote2cap_detr.visualization.scene import class_color


@given(st.lists(st.tuples(st.floats(0, 900), st.floats(0, 700)), min_size=2, max_size=60))
@example([(450, 350)] * 300)
@example([(0, 0)] * 110)
def test_badges_stay_apart_and_in_the_image(anchors):
    places = place_badges(np.array(anchors), (900, 700))
    assert pdist(places).min() >= 2 * BADGE_RADIUS
    assert (places >= BADGE_RADIUS).all()
    assert (places + BADGE_RADIUS <= [900, 700]).all()


@given(st.lists(st.integers(30, 400), min_size=1, max_size=120), st.integers(400, 2000))
def test_captions_never_overlap(heights, limit):
    blocks = list(zip(flow(heights, limit), heights, strict=True))
    assert all(top + height <= limit for (_, top), height in blocks)
    for ((column, top), height), (following, _) in pairwise(blocks):
        assert following in [(column, top + height), (column + 1, 0)]


def test_columns_are_even():
    assert flow([100] * 6, 500) == [(column, top) for column in (0, 1) for top in (0, 100, 200)]


def test_wide_badges_stay_apart_too():
    radius = half_width(200)
    assert pdist(place_badges(np.full((200, 2), 500), (1000, 1000), radius)).min() >= 2 * radius


def test_every_class_has_its_own_colour():
    assert len(set(map(class_color, range(200)))) == 200
