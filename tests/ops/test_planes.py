import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from vote2cap_detr.ops.planes import plane_normals

extents = st.sampled_from([0.0, 1e-3, 0.1, 1.0])


@given(st.integers(0, 1000), st.tuples(extents, extents, extents), st.booleans())
def test_no_direction_is_thinner_than_the_normal(seed, extent, turned):
    """Also for points on a line or in one place, where the normal is not unique."""
    rng = np.random.default_rng(seed)
    xyz = rng.normal(size=(50, 3)) * extent
    xyz = (Rotation.random(rng=rng).apply(xyz) if turned else xyz) + 100
    groups = rng.integers(50, size=(200, 1 + seed % 16))
    normals = plane_normals(xyz, groups)

    centred = xyz[groups] - xyz[groups].mean(axis=1, keepdims=True)
    spreads = np.linalg.eigvalsh(centred.mT @ centred)
    along_normals = np.square(np.vecdot(centred, normals[:, None])).sum(axis=1)
    np.testing.assert_allclose(np.linalg.norm(normals, axis=1), 1)
    assert (along_normals <= spreads[:, 0] + 1e-10 * spreads[:, 2] + 1e-20).all()


def test_each_of_many_groups_gets_its_own_normal():
    turns = Rotation.random(5000, rng=np.random.default_rng(0))
    corners = np.array([[0, 0, 1], [1, 0, 1], [0, 2, 1], [3, 3, 1]])
    xyz = (corners @ turns.as_matrix().mT).reshape(-1, 3)
    normals = plane_normals(xyz, np.arange(len(xyz)).reshape(-1, 4))
    np.testing.assert_allclose(abs(np.vecdot(normals, turns.apply([0, 0, 1]))), 1)
