"""Which columns of a table are positions, colours and normals."""

import re
from collections.abc import Mapping

import numpy as np
from scipy.special import logit

from ...errors import InputError
from .colors import MAX_STORED_COLOR, splat_colors, to_byte_range, unpack_rgb
from .limits import check_point_count
from .scan import Scan


def _spellings(stems: str, *endings: str) -> list[str]:
    """Triples of keys such as `colorr colorg colorb`, or ParaView's `points0 points1 points2`."""
    return [
        " ".join(stem + ending for ending in triple.split())
        for stem in stems.split()
        for triple in endings
    ]


POSITION_NAMES = (
    "x y z",
    "easting northing elevation",
    *_spellings("point points pos position coord coords", "x y z", "0 1 2"),
)
COLOR_NAMES = (
    "red green blue",
    "r g b",
    "rf gf bf",
    *_spellings("diffuse color colors colour colours rgb rgba", "red green blue", "r g b", "0 1 2"),
)
NORMAL_NAMES = ("nx ny nz", *_spellings("normal normals", "x y z", "0 1 2"))
MIN_SPLAT_OPACITY = 0.12  # fainter splats are haze, not surface

_PROBE_ROWS = 10_000
_BEFORE_INTENSITY, _AFTER_INTENSITY = slice(3, 6), slice(4, 7)
_MIN_ROWS = 100
_DOUBT, _PROOF = 1.5, 2  # how many times better another order than PTS's own must fit


def column_key(name: str) -> str:
    """A name without its case, punctuation or unit: `//X (m)` is `x`."""
    return re.sub(r"[(\[].*|[\W_]", "", name.lower())


def scan_from_columns(named: Mapping[str, np.ndarray]) -> Scan:
    columns = {column_key(name): values for name, values in named.items()}

    def stack(*spellings: str) -> np.ndarray | None:
        for names in map(str.split, spellings):
            if all(name in columns for name in names):
                return np.stack([columns[name] for name in names], axis=1)
        return None

    positions, colors, normals = stack(*POSITION_NAMES), stack(*COLOR_NAMES), stack(*NORMAL_NAMES)
    if "packedposition" in columns:
        raise InputError("compressed splats are not read. Export an uncompressed splat PLY.")
    if positions is None:
        raise InputError(f"it has no x, y and z among its columns ({', '.join(named)}).")
    if (harmonics := stack("fdc0 fdc1 fdc2")) is not None:
        splats = Scan(positions.astype(np.float64), splat_colors(harmonics))
        opacity = columns.get("opacity")
        return splats if opacity is None else splats[opacity > logit(MIN_SPLAT_OPACITY)]
    if colors is None and (packed := columns.get("rgb", columns.get("rgba"))) is not None:
        colors = unpack_rgb(packed)
    if colors is None and any(len(columns.keys() & x.split()) == 2 for x in COLOR_NAMES):
        raise InputError(f"it has two of the three colours among its columns ({', '.join(named)}).")
    return make_scan(positions, colors, normals)


def scan_from_table(array: np.ndarray, intensity_first: bool = False) -> Scan:
    """From records with named fields, or [N, 3 or more]: xyz, then colours and normals.

    With `intensity_first`, colours follow one other column unless the values show otherwise.
    """
    if array.dtype.names:
        check_point_count(array.size)
        return scan_from_columns({name: array[name].ravel() for name in array.dtype.names})
    if array.ndim != 2 or not 3 <= array.shape[1] <= 16 or array.dtype.kind not in "fiu":
        raise InputError(
            f"a scan is one row of 3 to 16 numbers per point, not {array.dtype} {array.shape}."
        )
    check_point_count(len(array))
    probe = array[:: len(array) // _PROBE_ROWS + 1].astype(np.float64)
    probe = probe[np.isfinite(probe).all(axis=1)]
    triples = [slice(first, first + 3) for first in range(3, array.shape[1] - 2)]
    if not len(probe):
        return make_scan(array[:, :3])

    normal = next((triple for triple in triples if _are_normals(probe[:, triple])), None)
    if normal:
        triples = [triple for triple in triples if abs(triple.start - normal.start) >= 3]
    elif array.shape[1] == 9:  # xyz, rgb and normals that were left blank
        triples = triples[:1]
    if len(triples) > 1:
        likely = [triple for triple in triples if _are_colors(probe[:, triple])]
        follows = intensity_first and _AFTER_INTENSITY in (likely or triples)
        if follows and _BEFORE_INTENSITY in likely:
            triples = _beside_intensity(probe[:, 3:7])
        else:
            triples = [_AFTER_INTENSITY] if follows else likely
    if len(triples) > 1:
        choices = " or ".join(f"{triple.start + 1} to {triple.stop}" for triple in triples)
        raise InputError(
            f"its colours could be columns {choices}. Name the columns, or keep only x y z r g b."
        )
    colors = array[:, triples[0]] if triples else None
    return make_scan(array[:, :3], colors, array[:, normal] if normal else None)


def make_scan(
    positions: np.ndarray, colors: np.ndarray | None = None, normals: np.ndarray | None = None
) -> Scan:
    """From [N, 3] arrays of any number type and colour range."""
    return Scan(
        np.array(positions, np.float64),
        None if colors is None else to_byte_range(np.asarray(colors)),
        None if normals is None else np.array(normals, np.float32),
    )


def _are_normals(triple: np.ndarray) -> bool:
    return bool(np.mean(abs(np.linalg.norm(triple, axis=1) - 1) < 0.02) > 0.8)


def _beside_intensity(four: np.ndarray) -> list[slice]:
    """Where the colour may be in i r g b, or in r g b i. Green keeps midway between the others."""
    if len(four) < _MIN_ROWS:
        return [_AFTER_INTENSITY]
    grey_first, grey_last = _ends_with_grey(four[:, ::-1]), _ends_with_grey(four)
    if grey_first != grey_last:
        return [_AFTER_INTENSITY if grey_first else _BEFORE_INTENSITY]
    bend_of_first, bend_of_last = np.diff(four, 2).std(axis=0)
    if bend_of_last <= _DOUBT * bend_of_first:
        return [_AFTER_INTENSITY]
    is_plain = bend_of_last > _PROOF * bend_of_first
    return [_BEFORE_INTENSITY] if is_plain else [_BEFORE_INTENSITY, _AFTER_INTENSITY]


def _ends_with_grey(four: np.ndarray) -> bool:
    """Whether the last column is a weighted mean of the others, as a computed intensity is."""
    colors, last = four[:, :3], four[:, 3]
    between = (colors.min(axis=1) <= last) & (last <= colors.max(axis=1))
    weights = np.linalg.lstsq(colors, last, rcond=None)[0]
    return bool(between.mean() > 0.99 and weights.min() > 0.03)


def _are_colors(triple: np.ndarray) -> bool:
    """Channels vary over like ranges, which an intensity, label or alpha seldom shares."""
    ordered, outliers = np.sort(triple, axis=0), len(triple) // 100
    low, high = ordered[outliers], ordered[-1 - outliers]
    spans = high - low
    in_range = low.min() >= 0 and high.max() <= MAX_STORED_COLOR
    return bool(in_range and spans.min() > spans.max() / 3)
