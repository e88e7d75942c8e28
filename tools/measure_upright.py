"""Measure how often scans are set upright.

Each prepared ScanNet scan is tried as it is and closed by a ceiling, with z, y and -y up.
"""

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from vote2cap_detr.datasets.prepared import PreparedFolder, read_index, read_points
from vote2cap_detr.errors import InputError
from vote2cap_detr.io.scans import Scan
from vote2cap_detr.preparation.cleaning import clean
from vote2cap_detr.preparation.finding import find_frame
from vote2cap_detr.preparation.options import ScanOptions
from vote2cap_detr.preparation.upright import STANDING_UP

MAX_TILT = 10  # degrees


def with_ceiling(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Points [N, 6] under a flat, pale ceiling that covers their plan."""
    height = np.quantile(points[:, 2], 0.005) + rng.uniform(2.4, 3.0)
    points = points[points[:, 2] < height]
    low, high = points[:, :2].min(axis=0), points[:, :2].max(axis=0)
    xy = rng.uniform(low, high, (int(1000 * np.prod(high - low)), 2))
    xy = xy[KDTree(points[::5, :2]).query(xy, distance_upper_bound=0.15)[0] < 0.15]
    z, shade = rng.normal(height, 0.005, len(xy)), rng.uniform(150, 240)
    return np.vstack([points, np.c_[xy, z, np.full((len(xy), 3), shade)]])


def outcome(points: np.ndarray, pose: np.ndarray) -> str:
    scan, _ = clean(Scan(points[:, :3] @ pose.T, points[:, 3:]))
    try:
        frame = find_frame(scan, ScanOptions())
    except InputError:
        return "refused"
    return "upright" if (frame.rotation @ pose)[2, 2] > np.cos(np.radians(5)) else "wrong"


def main(data_root: str, split: str) -> None:
    folder, rng = PreparedFolder(Path(data_root)), np.random.default_rng(0)
    counts: dict[str, Counter[str]] = {}
    for record in read_index(folder.index("scannet", split))["data_list"]:
        points = read_points(folder.points(record["scan_id"]))[:, :6]
        for form, room in (("open", points), ("closed", with_ceiling(points, rng))):
            for up in ("z", "y", "-y"):
                angles = rng.uniform(0, [360, MAX_TILT, 360])
                askew = Rotation.from_euler("zxz", angles, degrees=True).as_matrix()
                for lie, rotation in (("aligned", np.eye(3)), ("turned and tilted", askew)):
                    result = outcome(room, STANDING_UP[up].T @ rotation)
                    for row in (f"{lie}, all", f"{lie}, {form}"):
                        counts.setdefault(row, Counter())[result] += 1
    for row, found in sorted(counts.items()):
        shares = (f"{found[k] / found.total():.2%} {k}" for k in ("upright", "refused", "wrong"))
        print(f"{row}: {found.total()} trials, {', '.join(shares)}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_root", help="a folder of prepared data")
    parser.add_argument("split", nargs="?", default="val", help="default: %(default)s")
    main(**vars(parser.parse_args()))
