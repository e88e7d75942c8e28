import numpy as np
import pytest
import torch

from vote2cap_detr.datasets.converters.scannet_mesh import read_mesh_vertices
from vote2cap_detr.multiview import DINOv2, ENet, Projector, find_frames
from vote2cap_detr.multiview.dinov2 import VisionTransformer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class RandomDINOv2(DINOv2):
    def find_weights(self, named):
        return named

    def load(self, weights):
        torch.manual_seed(0)
        return VisionTransformer(self._patches)


@pytest.mark.parametrize(("network", "atol"), [(ENet(), 1e-4), (RandomDINOv2(384, 6), 1e-2)])
def test_a_gpu_is_used_and_gives_the_features_of_the_cpu(filmed, network, atol):
    points = read_mesh_vertices(next(filmed.glob("scans/val0000_00/*.ply")))[:, :3]
    frames = find_frames(filmed / "frames/val0000_00")
    gpu, cpu = (Projector(network, filmed / "enet.pth", device, 4) for device in (None, "cpu"))
    found, wanted = (each.project(frames, points).features for each in (gpu, cpu))
    np.testing.assert_allclose(found, wanted, atol=atol, rtol=1e-4)
    assert gpu.device.type == "cuda"
