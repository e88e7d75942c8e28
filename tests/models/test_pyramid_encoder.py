import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vote2cap_detr.errors import SettingError
from vote2cap_detr.models import PyramidEncoder, Tokens
from vote2cap_detr.models.edge_block import EdgePooling
from vote2cap_detr.ops.ball_query import ball_query
from vote2cap_detr.ops.points import take_members

seeds = st.integers(0, 2**31)
SETTINGS = dict(
    in_channels=2,
    num_tokens=[128, 32, 8],
    widths=[8, 12, 16],
    depths=[1, 1, 1],
    up_depths=[0, 1],
    slots=8,
    reach=2,
    floor_spacing=2.5,
    dropout=0,
)


def floor_and_wall(seed):
    """Of equal area."""
    torch.manual_seed(seed)
    points = torch.rand(1, 2000, 5) * 4
    points[0, :1000, 2] = points[0, 1000:, 0] = 0
    return points[:, torch.randperm(2000)]


@given(seeds)
def test_pooling_equals_a_layer_on_every_members_offset(seed):
    torch.manual_seed(seed)
    pooling = EdgePooling(4, 6, 8, unit=0.3)
    members = Tokens(torch.rand(2, 50, 3), torch.randn(2, 50, 4))
    centres = Tokens(members.xyz[:, :9], torch.randn(2, 9, 6))
    balls = ball_query(members.xyz, centres.xyz, 0.4, 6)
    offsets = (take_members(members.xyz, balls) - centres.xyz[:, :, None]) / 0.3
    edges = pooling.member(take_members(members.features, balls)) + pooling.offset(offsets)
    expected = pooling.norm(edges.amax(2) + pooling.centre(centres.features))
    torch.testing.assert_close(pooling(members, centres, balls), expected, rtol=0, atol=1e-4)


@given(seeds)
def test_the_floor_gets_fewer_tokens_and_each_token_a_coarser_one_nearby(seed):
    encoder = PyramidEncoder(**SETTINGS)
    cloud = encoder.sample_and_group(floor_and_wall(seed))
    xyz = encoder(cloud).xyz
    assert 0.1 < (xyz[..., 2] < 0.07).float().mean() < 0.3
    distances = (take_members(xyz, cloud.neighbours[2]) - xyz[:, :, None]).norm(dim=-1)
    assert distances.max() < 2.7  # an empty ball would hold token 0, up to 7 m away


def test_features_do_not_depend_on_the_origin():
    points, encoder = (floor_and_wall(0) * 256).round() / 256, PyramidEncoder(**SETTINGS)
    cloud = encoder.sample_and_group(points)
    moved = cloud._replace(points=points + torch.tensor([32, -16, 8, 0, 0]))
    torch.testing.assert_close(encoder(moved).features, encoder(cloud).features, atol=1e-2, rtol=0)


def test_a_scan_of_one_repeated_point_gives_finite_tokens():
    encoder = PyramidEncoder(**SETTINGS).eval()
    assert encoder(encoder.sample_and_group(torch.ones(1, 5, 5))).features.isfinite().all()


@pytest.mark.parametrize("change", [dict(widths=[8, 8]), dict(num_tokens=[8, 32, 128])])
def test_levels_that_do_not_fit_are_refused(change):
    with pytest.raises(SettingError, match="num_tokens"):
        PyramidEncoder(**SETTINGS | change)
