"""Colours as files store them, brought to rgb in 0..255."""

import numpy as np

from ...errors import InputError

MAX_STORED_COLOR = 65535
NEUTRAL_GRAY = (128.0, 128.0, 128.0)

_ZEROTH_HARMONIC = 0.5 / np.sqrt(np.pi)
_PROBE_ROWS = 10_000
# White and the highest value of each range. Values overshoot after interpolation or tone mapping.
_RANGES = ((1, 1.999), (255, 300), (MAX_STORED_COLOR, MAX_STORED_COLOR))


def to_byte_range(colors: np.ndarray) -> np.ndarray:
    """Float32 [N, 3] from colours in 0..1, 0..255 or 16 bits, whichever most of them lie in."""
    scaled = colors.astype(np.float32)
    if colors.dtype == np.uint8:
        return scaled
    finite = np.isfinite(scaled)
    low, high = scaled.min(initial=0, where=finite), scaled.max(initial=0, where=finite)
    usual = _usual_brightness(scaled) or high
    if low < -0.1 * high or usual > MAX_STORED_COLOR:
        raise InputError(
            f"its colours run from {low:g} to {high:g}. Store them in 0..1, 0..255 or 16 bits."
        )
    white, limit = next(bounds for bounds in _RANGES if usual <= bounds[1])
    if high > limit:
        point = (scaled == high).any(axis=1).argmax() + 1
        raise InputError(
            f"most of its colours lie in 0..{white}, but that of point {point:,} of "
            f"{len(scaled):,} reaches {high:g}. Mend or delete such points."
        )
    if white == 1:
        scaled *= 255
    elif white > 255:
        scaled /= white / 255
    return scaled.clip(0, 255, out=scaled, where=finite)


def _usual_brightness(colors: np.ndarray) -> float:
    """What nine in ten points stay within, or 0. Black is in every range, and does not count."""
    brightness = colors[:: len(colors) // _PROBE_ROWS + 1].max(axis=1)
    lit = brightness[np.isfinite(brightness) & (brightness > 0)]
    return float(np.quantile(lit, 0.9, method="lower")) if len(lit) else 0


def unpack_rgb(packed: np.ndarray) -> np.ndarray:
    """PCL keeps 0x..RRGGBB in the four bytes of a float or an integer."""
    words = packed.astype(f"<{packed.dtype.kind}4")
    return words.view(np.uint8).reshape(-1, 4)[:, 2::-1]


def splat_colors(coefficients: np.ndarray) -> np.ndarray:
    """The part of Gaussian splats' colour that does not depend on the view."""
    return 255 * (0.5 + _ZEROTH_HARMONIC * coefficients).clip(0, 1).astype(np.float32)
