"""Pictures and pages of captioned scans."""

from .hook import CaptionVisualizationHook
from .visualizer import CaptionVisualizer

__all__ = ["CaptionVisualizationHook", "CaptionVisualizer"]
