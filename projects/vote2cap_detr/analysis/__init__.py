"""Why a run scores what it does, and whether it beats another. Nothing here needs the toolbox."""

from .analyze import analyze

__all__ = ["analyze"]
