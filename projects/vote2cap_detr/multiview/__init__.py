"""The paper's 2D input: an image network's features of video frames, projected onto points."""

from .coverage import Coverage
from .dinov2 import DINOv2
from .enet import ENet
from .frames import Frames, find_frames
from .image_network import ImageNetwork
from .projector import Projector

__all__ = ["Coverage", "DINOv2", "ENet", "Frames", "ImageNetwork", "Projector", "find_frames"]
