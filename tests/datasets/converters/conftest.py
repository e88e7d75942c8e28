import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from vote2cap_detr.datasets.converters import convert_scanrefer
from vote2cap_detr.datasets.converters.nyu40 import NYU40_IDS
from vote2cap_detr.datasets.converters.scannet_folder import ScanNetFolder
from vote2cap_detr.datasets.converters.source import Sampling
from vote2cap_detr.datasets.prepared import PreparedFolder
from vote2cap_detr.datasets.rooms import generate_rooms


@dataclass
class Workspace:
    """Source files in `raw`, and the folder that they are converted into."""

    raw: Path
    out: PreparedFolder

    def convert(self, **options):
        convert_scanrefer(self.raw, self.raw, self.out.root, **{"workers": 1, **options})

    def scans(self, source, split):
        return json.loads(self.out.index(source, split).read_text())["data_list"]

    def points(self, scan_id):
        return np.fromfile(self.out.points(scan_id), "<f4").reshape(-1, 9)

    def instances(self, scan_id):
        return np.fromfile(self.out.instances(scan_id), "<i4")

    def edit_json(self, pattern, change):
        [path] = self.raw.rglob(pattern)
        content = json.loads(path.read_text())
        change(content)
        path.write_text(json.dumps(content))


@pytest.fixture
def empty(tmp_path):
    return Workspace(tmp_path / "raw", PreparedFolder(tmp_path / "out"))


@pytest.fixture
def rooms(empty):
    """Rooms as ScanNet ships them. Objects 0 to 2 are furniture, 3 the floor, 4 to 7 walls."""
    generate_rooms(empty.raw, 2, 1, 1, points=2000, objects=3, workers=1)
    return empty


@pytest.fixture
def arrays(rooms):
    """The same rooms in the Scan2Cap layout, where the test scan has no labels."""
    folder, target = (
        ScanNetFolder(rooms.raw, rooms.raw, None, Sampling(0)),
        rooms.raw / "scannet_data",
    )
    target.mkdir()
    for split in ("train", "val", "test"):
        for source in folder.split(split):
            scan = source.read()
            boxes = [[*o["box"], NYU40_IDS["bed"], o["object_id"]] for o in scan.objects]
            np.save(target / f"{source.scan_id}_aligned_vert.npy", scan.points)
            np.save(target / f"{source.scan_id}_ins_label.npy", scan.instances.astype("u4"))
            boxes = np.zeros((1, 8)) if split == "test" else boxes
            np.save(target / f"{source.scan_id}_aligned_bbox.npy", boxes)
    shutil.rmtree(rooms.raw / "scans")
    return rooms
