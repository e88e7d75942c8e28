"""The usual ways in which boxes mean something else than centre and size in the scan's frame."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from .boxes import BoxArrays

HALF_SIZES = "the sizes are half sizes"
OTHER_ANGLE_UNIT = "the angles are in the other unit"

_FRAMES = {  # the rows are the scan's x, y and z
    "the boxes have y up where the scan has z": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "the boxes have z up where the scan has y": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
    "the boxes' y and z axes are swapped": [[1, 0, 0], [0, 0, 1], [0, 1, 0]],
    "the boxes' x and y axes are swapped": [[0, 1, 0], [1, 0, 0], [0, 0, 1]],
    "the boxes' x axis is mirrored": [[-1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "the boxes' y axis is mirrored": [[1, 0, 0], [0, -1, 0], [0, 0, 1]],
    "the boxes' z axis is mirrored": [[1, 0, 0], [0, 1, 0], [0, 0, -1]],
}
_UNIT_RATIOS = (1000, 100, 1 / 0.0254, 10, 1 / 0.3048)


def misreadings(boxes: BoxArrays) -> Iterator[tuple[str, BoxArrays]]:
    """Each cause, and what the boxes would be if it were the case."""
    centres, sizes, edges = boxes.centres, boxes.sizes, boxes.edges()
    rise = boxes.up * (np.abs(boxes.up @ edges).sum(axis=1, keepdims=True) / 2)
    yield "x, y, z is the centre of the bottom face", replace(boxes, centres=centres + rise)
    yield "x, y, z is the centre of the top face", replace(boxes, centres=centres - rise)
    yield "x, y, z is the lowest corner", replace(boxes, centres=centres + edges.sum(axis=2) / 2)
    spanned = replace(boxes, centres=(centres + sizes) / 2, sizes=abs(sizes - centres))
    yield "x, y, z and the sizes are opposite corners", spanned
    yield HALF_SIZES, replace(boxes, sizes=2 * sizes)
    yield "the sizes are twice too large", replace(boxes, sizes=sizes / 2)
    for order in list(permutations(range(3)))[1:]:
        axes = ", ".join("xyz"[axis] for axis in order)
        yield (
            f"the sizes are in the order {axes}",
            replace(boxes, sizes=sizes[:, np.argsort(order)]),
        )
    for cause, rows in _FRAMES.items():
        matrix = np.transpose(rows)
        yield (
            cause,
            BoxArrays(centres @ matrix, sizes @ abs(matrix), boxes.angles @ matrix, boxes.up),
        )
    for ratio in _UNIT_RATIOS:
        for factor, larger in ((1 / ratio, "large"), (ratio, "small")):
            cause = f"the boxes are in another unit than the scan, {ratio:.4g} times too {larger}"
            yield cause, replace(boxes, centres=factor * centres, sizes=factor * sizes)
