"""The report's pictures of single objects."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..datasets.integrity import ScanFiles
from ..datasets.prepared import PreparedFolder, read_points
from ..errors import InputError
from ..io.processes import usable_cores
from ..visualization.closeup import draw_closeup
from .assessment import Assessment

RUN_COLORS = ((31, 111, 224), (232, 89, 12))
_MIN_IOU = 0.05  # a box that is further off would crowd the object out of its picture


def draw_objects(
    indices: Iterable[int], runs: Sequence[Assessment], note: Callable[[str], object]
) -> dict[int, str]:
    """A `data:` URL for each of these objects whose scan can be read. `note` is told of others."""
    pictures, faults = {}, []
    with ThreadPoolExecutor(usable_cores()) as threads:
        drawn = {index: threads.submit(_draw, index, runs) for index in sorted(set(indices))}
        for index, picture in drawn.items():
            try:
                pictures[index] = picture.result()
            except InputError as error:
                faults.append(error)
    if faults:
        note(f"{len(faults)} objects have no picture: {faults[0]}")
    return pictures


def _draw(index: int, runs: Sequence[Assessment]) -> str:
    shown, boxes = runs[0].objects[index], []
    for run, color in zip(runs, RUN_COLORS, strict=False):
        if (box := run.findings[index].box) is not None and run.ious[index] > _MIN_IOU:
            boxes.append((box, color))
    picture = draw_closeup(_checked_points(runs[0], shown.scan_id), shown.box, boxes[::-1])
    picture.save(file := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _checked_points(assessed: Assessment, scan_id: str) -> np.ndarray:
    provenance, index = assessed.run.provenance, assessed.run.index
    folder = PreparedFolder(Path(provenance["data_root"]))
    record = next(each for each in index["data_list"] if each["scan_id"] == scan_id)
    ScanFiles(folder.index(provenance["source"], provenance["split"]), record, ["points"])
    return read_points(folder.points(scan_id))
