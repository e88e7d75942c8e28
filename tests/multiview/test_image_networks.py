import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import save_file

from vote2cap_detr.datasets.converters.scannet_mesh import read_mesh_vertices
from vote2cap_detr.errors import InputError
from vote2cap_detr.multiview import DINOv2, ENet, Projector, dinov2, find_frames

SCAN = "scene0000_00"


@pytest.fixture
def dinov2_file():
    if not isinstance(path := try_to_load_from_cache(dinov2.REPOSITORY, dinov2.FILE), str):
        pytest.skip(f"needs `hf download {dinov2.REPOSITORY} {dinov2.FILE}`")
    return path


def test_enet_and_the_projection_give_scan2caps_features(shared):
    expected = np.load(shared / "parity/multiview_expected.npz")
    frames, weights = (
        find_frames(shared / "data/frames" / SCAN),
        shared / "parity/scannetv2_enet.pth",
    )
    image = torch.tensor(frames.frames[0].read_color(ENet.image_size, smooth=False))
    with torch.no_grad():
        [maps] = ENet().load(weights)(image.permute(2, 0, 1)[None].float())
    np.testing.assert_allclose(maps[:, ::4, ::4], expected["frame0_features"], atol=1e-4, rtol=0)

    vertices = read_mesh_vertices(shared / f"data/raw/scans/{SCAN}/{SCAN}_vh_clean_2.ply")
    features, _ = Projector(ENet(), weights).project(frames, vertices[:, :3])
    assert (features.any(axis=1) == expected["seen"]).mean() > 0.999
    assert (abs(features[::100] - expected["every_100th_vertex"]).max(axis=1) < 1e-3).mean() > 0.99


@torch.no_grad()
def test_dinov2_gives_the_features_of_transformers(dinov2_file):
    """The numbers are those of `Dinov2Model` in transformers 5.27."""
    image = torch.rand(1, 3, 252, 322, generator=torch.Generator().manual_seed(0)) * 4 - 2
    _, network, reduction = DINOv2(width=100).load(dinov2_file).eval()
    features = network(image)
    torch.testing.assert_close(
        features[0, ::128, 5, 7], torch.tensor([2.5949, -1.5483, 2.085]), atol=1e-3, rtol=0
    )
    assert reduction(features).shape == (1, 100, 18, 23)
    directions = reduction.weight.flatten(1)
    torch.testing.assert_close(directions @ directions.T, torch.eye(100))


def test_other_weights_are_refused(filmed, tiny_checkpoint, tmp_path):
    save_file({"weight": torch.zeros(1)}, tmp_path / dinov2.FILE)
    for network, weights, message in [
        (ENet(), None, "--enet FILE"),
        (ENet(), tiny_checkpoint, "not ScanNet's ENet"),
        (DINOv2(), filmed / "enet.pth", "not the weights of DINOv2-small"),
        (DINOv2(), tmp_path, "not the weights of DINOv2-small"),
    ]:
        with pytest.raises(InputError, match=message):
            Projector(network, weights)
