"""A whole data set of rooms: scans, descriptions, split lists and the label table."""

from functools import partial
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from ...errors import InputError
from ...io.files import write_json
from ...text.tokenize import tokenize
from ..converters.descriptions import scanrefer_name
from ..converters.nyu40 import LABEL_TABLE, NYU40_IDS
from ..converters.parallel import map_scans
from ..converters.scannet_folder import split_list_name
from ..converters.splits import SPLITS
from .layout import furnish_room
from .mesh import mesh_room
from .scannet_files import write_scan, write_text
from .sentences import describe_pieces

MAX_POINTS = 5_000_000
MAX_OBJECTS = 1_000

_STAMP = "generated_rooms.json"


class _Job(NamedTuple):
    scan_id: str
    split: str
    seed: tuple[int, ...]


class _ScanReferRecord(TypedDict):
    scene_id: str
    object_id: str
    object_name: str
    ann_id: str
    description: str
    token: list[str]


def generate_rooms(
    out_dir: str | Path,
    train: int = 500,
    val: int = 50,
    test: int = 50,
    *,
    points: int = 8_000,
    objects: int | tuple[int, int] = (4, 8),
    seed: int = 0,
    workers: int | None = None,
) -> None:
    """Write that many labelled rooms per split, each with about `points` vertices.

    `objects` is the number of pieces in a room, or their least and greatest number. A room
    depends only on the options, its split and its place in that split.
    """
    out_dir = Path(out_dir)
    fewest, most = (objects, objects) if isinstance(objects, int) else objects
    if not 1 <= points <= MAX_POINTS or not 1 <= fewest <= most <= MAX_OBJECTS:
        raise InputError(
            f"a room can have 1 to {MAX_POINTS:,} points and 1 to {MAX_OBJECTS:,} objects."
        )
    _clear_listings(out_dir)
    write_json(out_dir / _STAMP, dict(points=points, objects=[fewest, most], seed=seed))

    jobs = [
        _Job(f"{split}{number:04d}_00", split, (seed, SPLITS.index(split), number))
        for split, count in zip(SPLITS, (train, val, test), strict=True)
        for number in range(count)
    ]
    work = partial(_write_room, out_dir / "scans", points, (fewest, most))
    records = dict(zip(jobs, map_scans(work, jobs, "Generating", workers), strict=True))

    labels = [f"{label}\t{nyu40_id}" for label, nyu40_id in NYU40_IDS.items()]
    write_text(out_dir / LABEL_TABLE, ["raw_category\tnyu40id", *labels])
    for split in reversed(SPLITS):  # the training list, which conversion needs, comes last
        rooms = [job for job in jobs if job.split == split]
        descriptions = [record for job in rooms for record in records[job]]
        write_json(out_dir / scanrefer_name(split, ".json"), descriptions)
        for name in (scanrefer_name(split, ".txt"), split_list_name(split)):
            write_text(out_dir / name, [job.scan_id for job in rooms])
    print(f"{out_dir}: {train} train, {val} val and {test} test rooms")


def _clear_listings(out_dir: Path) -> None:
    """An interrupted run must not leave old descriptions beside new rooms."""
    names = [LABEL_TABLE, *map(split_list_name, SPLITS)]
    names += [scanrefer_name(split, suffix) for split in SPLITS for suffix in (".json", ".txt")]
    for path in (out_dir / name for name in names):
        if path.exists() and not (out_dir / _STAMP).exists():
            raise InputError(f"{path}: not from generated rooms. Choose another --out-dir.")
        path.unlink(missing_ok=True)


def _write_room(
    scans: Path, points: int, objects: tuple[int, int], job: _Job
) -> list[_ScanReferRecord]:
    rng = np.random.default_rng(job.seed)
    room = furnish_room(rng, int(rng.integers(*objects, endpoint=True)))
    write_scan(scans / job.scan_id, mesh_room(room, points, rng), rng)
    return [
        _ScanReferRecord(
            scene_id=job.scan_id,
            object_id=str(object_id),
            object_name=room.pieces[object_id].kind,
            ann_id=str(ann_id),
            description=sentence,
            token=tokenize(sentence),
        )
        for object_id, sentences in enumerate(describe_pieces(room))
        for ann_id, sentence in enumerate(sentences)
    ]
