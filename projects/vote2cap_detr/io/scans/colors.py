"""Colours as files store them, brought to rgb in 0..255."""

import numpy as np

from ...errors import InputError

MAX_STORED_COLOR = 65535
NEUTRAL_GRAY = (128.0, 128.0, 128.0)

_ZEROTH_HARMONIC = 0.5 / np.sqrt(np.pi)


def to_byte_range(colors: np.ndarray) -> np.ndarray:
    """Float32 [N, 3] from colours in 0..1, 0..255 or 16 bits, told apart by the brightest."""
    scaled = colors.astype(np.float32)
    finite = np.isfinite(scaled)
    low, high = scaled.min(initial=0, where=finite), scaled.max(initial=0, where=finite)
    if low < -0.1 * high or high > MAX_STORED_COLOR:
        raise InputError(
            f"its colours run from {low:g} to {high:g}. Store them in 0..1, 0..255 or 16 bits."
        )
    # The slack admits values that overshoot, as after interpolation or tone mapping.
    if high < 2 and colors.dtype != np.uint8:
        scaled *= 255
    elif high > 300:
        scaled /= MAX_STORED_COLOR / 255
    return scaled.clip(0, 255, out=scaled, where=finite)


def unpack_rgb(packed: np.ndarray) -> np.ndarray:
    """PCL keeps 0x..RRGGBB in the four bytes of a float or an integer."""
    words = packed.astype(f"<{packed.dtype.kind}4")
    return words.view(np.uint8).reshape(-1, 4)[:, 2::-1]


def splat_colors(coefficients: np.ndarray) -> np.ndarray:
    """The part of Gaussian splats' colour that does not depend on the view."""
    return 255 * (0.5 + _ZEROTH_HARMONIC * coefficients).clip(0, 1).astype(np.float32)
