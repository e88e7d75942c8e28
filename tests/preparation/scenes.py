"""Rooms [N, 6] as people's devices give them: closed, stacked, or from one point of view."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from vote2cap_detr.datasets.rooms.layout import furnish_room
from vote2cap_detr.datasets.rooms.mesh import mesh_room
from vote2cap_detr.io.scans import Scan
from vote2cap_detr.preparation.finding import find_frame
from vote2cap_detr.preparation.options import ScanOptions


def frame_of(points, convention=None, **options):
    colors = points[:, 3:6] if points.shape[1] > 3 else None
    return find_frame(Scan(points[:, :3], colors, up=convention), ScanOptions(**options))


def standing_on(up):
    direction = np.eye(3)["xyz".index(up[-1])] * (-1 if up[0] == "-" else 1)
    return Rotation.align_vectors(direction, [0, 0, 1])[0]


def moved(points, rotation=None, scale=1, shift=0):
    xyz = points[:, :3] if rotation is None else rotation.apply(points[:, :3])
    return np.c_[xyz * scale + shift, points[:, 3:6]]


@cache
def furnished(seed, count=15000):
    """Open at the top, with the middle of its floor at the origin."""
    rng = np.random.default_rng(seed)
    mesh = mesh_room(furnish_room(rng, 8), count, rng)
    return rng.permutation(np.c_[mesh.xyz, mesh.rgb])


def closed(points, height=None, shade=230):
    rng = np.random.default_rng(0)
    low, high = points[:, :3].min(axis=0), points[:, :3].max(axis=0)
    low[2] = high[2] = height or high[2]
    ceiling = rng.uniform(low, high, (int(300 * np.prod((high - low)[:2])), 3))
    return np.vstack([points[:, :6], np.c_[ceiling, np.full(ceiling.shape, shade)]])


def bare(size):
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 1, (12000, 3))
    points[np.arange(12000), rng.choice(3, 12000)] = rng.choice(2, 12000)
    return points * size


def stacked(rooms, storey_height):
    return np.vstack([moved(room, shift=[0, 0, n * storey_height]) for n, room in enumerate(rooms)])


def depth_frame(yaw, pitch, height=1.4):
    """Of a room with a table and a cupboard, and where up is. The camera looks along z, y down."""
    pose = Rotation.from_euler("xz", [-90 - pitch, yaw], degrees=True)
    u, v = np.meshgrid(np.linspace(-0.55, 0.55, 120), np.linspace(-0.4, 0.4, 90))
    rays = np.c_[u.ravel(), v.ravel(), np.ones(u.size)]

    def crossings(*corners):
        return np.sort((np.array(corners)[:, None] - [0, 0, height]) / pose.apply(rays), axis=0)

    depths = crossings([-2, -1, 0], [2.5, 3.5, 2.6])[1].min(axis=1)
    for box in (([-0.8, 1.6, 0.68], [0.6, 2.4, 0.75]), ([-2, 2.9, 0], [-0.9, 3.5, 1.9])):
        near, far = crossings(*box)
        near, far = near.max(axis=1), far.min(axis=1)
        depths = np.where((near > 0) & (near < far), np.minimum(near, depths), depths)
    return rays * depths[:, None], pose.inv().apply([0, 0, 1])


def under_a_roof(points, slope, gabled):
    """Closed by a ceiling that rises along x from 2 m, to a ridge or right across."""
    rng = np.random.default_rng(0)
    low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)

    def roof(x):
        run = np.minimum(x - low[0], high[0] - x) if gabled else x - low[0]
        return 2 + np.tan(np.radians(slope)) * run

    xy = rng.uniform(low, high, (int(400 * np.prod(high - low)), 2))
    ceiling = np.c_[xy, roof(xy[:, 0]), np.full((len(xy), 3), 230)]
    return np.vstack([points[points[:, 2] < roof(points[:, 0])], ceiling])
