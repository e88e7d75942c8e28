"""The report's pictures of single objects."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from ..datasets.integrity import ScanFiles
from ..datasets.prepared import COLUMNS, PreparedFolder
from ..errors import InputError
from ..visualization.closeup import draw_closeup
from .assessment import Assessment

RUN_COLORS = ((31, 111, 224), (232, 89, 12))


def draw_objects(
    indices: Iterable[int], runs: Sequence[Assessment], note: Callable[[str], object]
) -> dict[int, str]:
    """A `data:` URL for each of these objects whose scan can be read. `note` is told of others."""
    first, pictures, faults = runs[0], {}, []
    for index in sorted(set(indices)):
        shown = first.objects[index]
        try:
            points = _read_points(first, shown.scan_id)
        except InputError as error:
            faults.append(error)
            continue
        boxes = zip((run.findings[index].box for run in runs), RUN_COLORS, strict=False)
        picture = draw_closeup(points, shown.box, [(x, c) for x, c in boxes if x is not None][::-1])
        picture.save(file := io.BytesIO(), "JPEG", quality=88, subsampling=0)
        pictures[index] = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    if faults:
        note(f"{len(faults)} objects have no picture: {faults[0]}")
    return pictures


def _read_points(assessed: Assessment, scan_id: str) -> np.ndarray:
    provenance, index = assessed.run.provenance, assessed.run.index
    folder = PreparedFolder(Path(provenance["data_root"]))
    record = next(each for each in index["data_list"] if each["scan_id"] == scan_id)
    ScanFiles(folder.index(provenance["source"], provenance["split"]), record, ["points"])
    return np.fromfile(folder.points(scan_id), np.float32).reshape(-1, COLUMNS["points"])
