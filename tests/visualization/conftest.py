import numpy as np
import pytest
import torch
from mmdet3d.structures import Det3DDataSample
from mmengine.structures import InstanceData

from vote2cap_detr.ops.boxes import to_depth_boxes
from vote2cap_detr.visualization import CaptionVisualizer


def _faces(low, high, color, count):
    """Random points on the six faces of a box."""
    rng = np.random.default_rng(0)
    unit = rng.random((count, 3))
    unit[np.arange(count), rng.integers(3, size=count)] = rng.integers(2, size=count)
    return np.hstack([low + unit * np.subtract(high, low), np.tile(color, (count, 1))])


@pytest.fixture(scope="session")
def room():
    """A closed room of 5 × 4 × 2.6 m with a green floor, a blue ceiling and a red bed."""
    shell = _faces([0, 0, 0], [5, 4, 2.6], [170, 170, 170], 6000)
    shell[shell[:, 2] == 0, 3:] = 0, 200, 0
    shell[shell[:, 2] == 2.6, 3:] = 0, 0, 200
    return np.vstack([shell, _faces([1, 1, 0], [3, 2, 0.6], [200, 0, 0], 2000)]).astype(np.float32)


@pytest.fixture
def furnished(room):
    """The room with a yellow table, which hides a cyan stool, and the boxes of all three."""
    top = _faces([3, 2, 0.72], [4.8, 3.8, 0.75], [200, 200, 0], 4000)
    stool = _faces([3.7, 2.7, 0], [4.1, 3.1, 0.6], [0, 200, 200], 800)
    boxes = [
        [2, 1.5, 0.3, 2, 1, 0.6],
        [3.9, 2.9, 0.375, 1.8, 1.8, 0.75],
        [3.9, 2.9, 0.3, 0.4, 0.4, 0.6],
    ]
    objects = InstanceData(
        bboxes_3d=to_depth_boxes(torch.tensor(boxes)),
        labels_3d=torch.tensor([0, 2, 1]),
        scores_3d=torch.tensor([0.9, 0.8, 0.7]),
        captions=["a bed", "a table", "a stool"],
    )
    return np.vstack([room, top, stool]), Det3DDataSample(pred_instances_3d=objects)


@pytest.fixture
def sample():
    """The bed is found, the sofa is found with a low score, the lamp is false, the desk missed."""
    bed, sofa = [2, 1.5, 0.3, 2, 1, 0.6], [4, 3, 0.4, 1, 1, 0.8]
    lamp, desk = [0.5, 3.5, 0.5, 0.3, 0.3, 1], [4.2, 0.6, 0.4, 1, 0.6, 0.8]
    result = Det3DDataSample(metainfo=dict(scan_id="room", labelled=True))
    result.pred_instances_3d = InstanceData(
        bboxes_3d=to_depth_boxes(torch.tensor([[2, 1.5, 0.3, 1.5, 1, 0.6], lamp, sofa])),
        labels_3d=torch.tensor([0, 3, 1]),
        scores_3d=torch.tensor([0.9, 0.6, 0.3]),
        captions=["a red bed by the wall .", "a tall lamp .", "a small red sofa ."],
    )
    result.gt_instances_3d = InstanceData(
        bboxes_3d=to_depth_boxes(torch.tensor([desk, bed, sofa])),
        labels_3d=torch.tensor([2, 0, 1]),
        descriptions=[
            [["a", "wooden", "desk"]],
            [["the", "red", "bed", "by", "the", "wall", "."], ["a", "low", "bed"]],
            [],
        ],
    )
    return result


@pytest.fixture
def visualizer():
    result = CaptionVisualizer()
    result.dataset_meta = dict(classes=("bed", "sofa", "desk", "lamp"))
    return result
