"""One's own scans, boxes and descriptions, laid out as docs/data.md says."""

from .convert import convert_custom

__all__ = ["convert_custom"]
