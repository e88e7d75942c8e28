"""DINOv2-small (Oquab et al., 2023), from the weights on Hugging Face.

It is a plain pre-norm transformer, so torch's own layers run it. `transformers` would too, but
where that is installed, mmengine and mmdet import it, and every command starts seconds later.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from mmdet3d.registry import MODELS
from pydantic import Field
from torch import Tensor, nn

from ..errors import InputError
from ..io.optional import require
from ..parts import Defines, Tied, checked
from .grid import COLUMNS, ROWS
from .image_network import ImageNetwork, Normalise

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"

_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_WIDTH, _HEADS, _LAYERS, _EPSILON = 384, 6, 12, 1e-6
_PATCH, _TRAINED_PATCHES = 14, 37  # pixels along a patch, and patches along an image
_ADVICE = f"Fetch {FILE} of {REPOSITORY} from Hugging Face, and name it with --image-weights."


@MODELS.register_module()
class DINOv2(ImageNetwork):
    """Its last layer's patch features, along fixed random directions that are at right angles.

    Args:
        width: How many directions. They are fitted to no data, so any scan gets the same.
        patch_rows: The image's height, in patches of 14 pixels.
    """

    smooth = True
    pooling = "mean"

    @checked
    def __init__(
        self,
        width: Annotated[int, Field(ge=1, le=_WIDTH), Defines("DINOv2 channels")] = 128,
        patch_rows: Tied[Annotated[int, Field(ge=1, le=2 * ROWS)]] = 18,
    ) -> None:
        self.width, self.patch_rows = width, patch_rows
        self._patches = patch_rows, round(patch_rows * COLUMNS / ROWS)
        self.image_size = self._patches[1] * _PATCH, patch_rows * _PATCH

    def find_weights(self, named: Path | None) -> Path:
        require("safetensors", "DINOv2")
        if named:
            return named / FILE if named.is_dir() else named
        from huggingface_hub import hf_hub_download  # slow to import

        try:
            return Path(hf_hub_download(REPOSITORY, FILE))
        except Exception as error:  # the hub and its HTTP client have no error in common
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(f"DINOv2 could not be downloaded ({cause}). {_ADVICE}") from error

    def load(self, weights: Path) -> nn.Module:
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        network = VisionTransformer(self._patches)
        try:
            network.load_state_dict(_translate(load_file(weights), self._patches))
        except (KeyError, OSError, RuntimeError, SafetensorError) as error:
            raise InputError(f"{weights}: not the weights of DINOv2-small. {_ADVICE}") from error
        return nn.Sequential(Normalise(_MEAN, _STD), network, _reduction(self.width))


class VisionTransformer(nn.Module):
    """From images of so many rows and columns of `patches` to their features."""

    def __init__(self, patches: tuple[int, int]) -> None:
        super().__init__()
        self.embedding = nn.Conv2d(3, _WIDTH, _PATCH, _PATCH)
        self.positions = nn.Parameter(torch.zeros(_WIDTH, *patches))
        self.image_token = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        layer = nn.TransformerEncoderLayer(
            _WIDTH, _HEADS, 4 * _WIDTH, 0, "gelu", _EPSILON, batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(
            layer, _LAYERS, nn.LayerNorm(_WIDTH, _EPSILON), enable_nested_tensor=False
        )

    def forward(self, images: Tensor) -> Tensor:
        patches = (self.embedding(images) + self.positions).flatten(2).mT
        tokens = torch.cat([self.image_token.expand(len(images), 1, -1), patches], dim=1)
        return self.encoder(tokens)[:, 1:].mT.unflatten(2, self.positions.shape[1:])


def _translate(stored: dict[str, Tensor], patches: tuple[int, int]) -> dict[str, Tensor]:
    positions = stored["embeddings.position_embeddings"].float()
    square = positions[:, 1:].mT.unflatten(2, (_TRAINED_PATCHES, -1))
    weights = {
        "positions": F.interpolate(square, patches, mode="bicubic")[0],
        "image_token": stored["embeddings.cls_token"] + positions[:, :1],
    }
    for kind in ("weight", "bias"):
        weights[f"embedding.{kind}"] = stored[f"embeddings.patch_embeddings.projection.{kind}"]
        weights[f"encoder.norm.{kind}"] = stored[f"layernorm.{kind}"]
        for number in range(_LAYERS):
            layer = _translate_layer(stored, f"encoder.layer.{number}", kind)
            weights |= {f"encoder.layers.{number}.{name}{kind}": layer[name] for name in layer}
    return weights


def _translate_layer(stored: dict[str, Tensor], layer: str, kind: str) -> dict[str, Tensor]:
    """Its weights or its biases. The scale of each branch goes into the branch's last step."""

    def part(name: str) -> Tensor:
        return stored[f"{layer}.{name}.{kind}"]

    def scaled(name: str, branch: int) -> Tensor:
        return (part(name).t() * stored[f"{layer}.layer_scale{branch}.lambda1"]).t()

    attention = [part(f"attention.attention.{name}") for name in ("query", "key", "value")]
    return {
        "norm1.": part("norm1"),
        "self_attn.in_proj_": torch.cat(attention),
        "self_attn.out_proj.": scaled("attention.output.dense", 1),
        "norm2.": part("norm2"),
        "linear1.": part("mlp.fc1"),
        "linear2.": scaled("mlp.fc2", 2),
    }


def _reduction(width: int) -> nn.Module:
    # Unlike numpy's newer generators, this one keeps its numbers from release to release.
    directions, lengths = np.linalg.qr(np.random.RandomState(0).randn(width, _WIDTH).T)
    directions *= np.sign(lengths.diagonal())  # which QR leaves open
    layer = nn.Conv2d(_WIDTH, width, 1, bias=False)
    layer.weight.data = torch.from_numpy(directions.T).float()[..., None, None].contiguous()
    return layer
