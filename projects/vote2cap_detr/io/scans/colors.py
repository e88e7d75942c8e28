"""Colours as files store them, brought to sRGB in 0..255."""

import numpy as np

from ...errors import InputError

MAX_STORED_COLOR = 65535
NEUTRAL_GRAY = (128.0, 128.0, 128.0)

_ZEROTH_HARMONIC = 0.5 / np.sqrt(np.pi)
_PROBE_ROWS, _MIN_PROBE_ROWS = 10_000, 100
_WHITES = (255, 1023, 4095, MAX_STORED_COLOR)
_OVERSHOOT = 1.18  # of white, after interpolation or tone mapping
_MAX_UNIT_COLOR = 1.999
_BYTE_FACTORS = (257, 256, 16, 4)  # by which programs widen 8-bit colours
_MAX_STRAY_SHARE, _MAX_STRAY_LEVELS = 0.002, 8
_MIN_MARK_GAP = 3  # each range is at least four times as wide as the one before


def to_byte_range(colors: np.ndarray) -> np.ndarray:
    """Float32 [N, 3] from colours in 0..1 or of 8, 10, 12 or 16 bits. Stray values are clipped."""
    scaled = colors.astype(np.float32)
    if colors.dtype == np.uint8:
        return scaled
    if (white := stored_white(colors)) == 1:
        scaled *= 255
    elif white > 255:
        scaled /= white / 255
    return scaled.clip(0, 255, out=scaled, where=np.isfinite(scaled))


def stored_white(colors: np.ndarray) -> int:
    """The value that stands for white: the end of the narrowest range that holds the colours."""
    probe = _lit(colors[:: len(colors) // _PROBE_ROWS + 1])
    if len(probe) < _MIN_PROBE_ROWS:
        probe = _lit(colors)
    if not len(probe):
        return 255
    probe = _without_marks(probe)
    white, darkest = _narrowest_white(probe.max(axis=1)), probe.min(axis=1)
    if white is None or _are_more_than_strays(darkest, darkest < -0.1 * white):
        raise InputError(
            f"its colours run from {probe.min():g} to {probe.max():g}. "
            "Store them in 0..1, or in 8, 10, 12 or 16 bits."
        )
    if white > 255:  # widened bytes show their range by their steps, however dark they are
        for factor in _BYTE_FACTORS:
            if 257 * factor > white and np.mean((probe % factor == 0).all(axis=1)) > 0.9:
                return 255 * factor
    return white


def _lit(colors: np.ndarray) -> np.ndarray:
    """Black is in every range, and does not count."""
    return colors[np.isfinite(colors).all(axis=1) & colors.any(axis=1)].astype(np.float64)


def _without_marks(colors: np.ndarray) -> np.ndarray:
    """Marks, however many points have them, are a few values far above many others."""
    brightness = colors.max(axis=1)
    top = np.unique(brightness)[_MAX_STRAY_LEVELS:][-_MAX_STRAY_LEVELS - 1 :]
    below_gap = top[:-1][(top[:-1] > 0) & (top[1:] > _MIN_MARK_GAP * top[:-1])]
    return colors[brightness <= below_gap.min(initial=np.inf)]


def _narrowest_white(brightness: np.ndarray) -> int | None:
    usual = np.quantile(brightness, 0.9, method="lower")
    if usual <= _MAX_UNIT_COLOR:
        return 1
    slack = _OVERSHOOT if (brightness % 1).any() else 1
    for white in _WHITES:
        if usual <= _OVERSHOOT * white and not _go_on_past(brightness, slack * white):
            return white
    return None


def _go_on_past(brightness: np.ndarray, end: float) -> bool:
    """As those of a dark scan in a wider range do. At a range's true end they break off."""
    below, above = np.diff([np.sum(brightness <= share * end) for share in (0.9, 1, 1.1)])
    past = (brightness > end) & (brightness < 2 * end)
    return above > below / 4 and _are_more_than_strays(brightness, past)


def _are_more_than_strays(values: np.ndarray, chosen: np.ndarray) -> bool:
    """Strays are rare, or take few values, as marks for a missing colour do."""
    return chosen.mean() > _MAX_STRAY_SHARE and len(np.unique(values[chosen])) > _MAX_STRAY_LEVELS


def from_linear(light: np.ndarray) -> np.ndarray:
    """Float32 sRGB in 0..255 from linear light in 0..1."""
    light = light.astype(np.float32, copy=False).clip(0, 1)
    return 255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)


def to_linear(colors: np.ndarray) -> np.ndarray:
    unit = colors.astype(np.float32, copy=False) / 255
    return np.where(unit > 0.04045, ((unit + 0.055) / 1.055) ** 2.4, unit / 12.92)


def unpack_rgb(packed: np.ndarray) -> np.ndarray:
    """PCL keeps 0x..RRGGBB in the four bytes of a float or an integer."""
    words = packed.astype(f"<{packed.dtype.kind}4")
    return words.view(np.uint8).reshape(-1, 4)[:, 2::-1]


def splat_colors(coefficients: np.ndarray) -> np.ndarray:
    """The part of Gaussian splats' colour that does not depend on the view."""
    return 255 * (0.5 + _ZEROTH_HARMONIC * coefficients).clip(0, 1).astype(np.float32)
