"""glTF's colours: a material's factor, times its texture, times the vertex's colour.

The standard stores textures as sRGB, and the other two as linear light. Programs that know
nothing of colour spaces write sRGB there too, and only their name or the 8 bits give them away.
"""

import re
from dataclasses import replace
from io import BytesIO

import numpy as np
from PIL import Image

from ....errors import InputError
from ..colors import from_linear, stored_white, to_byte_range, to_linear
from ..meshes import Mesh
from ..textures import Texture, Wrap
from .asset import Asset, Json
from .primitives import Primitive

_ALWAYS_SRGB = re.compile("trimesh|open3d", re.IGNORECASE)
# Eight bits are too few for linear light, so only programs that follow the standard use them so.
_LINEAR_IN_8_BITS = re.compile(r"blender|gltfpack|gltf-transform|three\.", re.IGNORECASE)
_TRIMESH_FILLER = [0.4, 0.4, 0.4]  # the factor that it gives a texture for which none was chosen
_WRAPS = {33071: Wrap.CLAMP, 33648: Wrap.MIRROR}


class Materials:
    def __init__(self, asset: Asset) -> None:
        self.asset = asset
        generator = asset.json.get("asset", {}).get("generator", "")
        self._always_srgb = bool(_ALWAYS_SRGB.search(generator))
        self._linear_in_8_bits = bool(_LINEAR_IN_8_BITS.search(generator))
        self._pictures: dict[int, Texture] = {}

    def paint(self, mesh: Mesh, primitive: Primitive) -> Mesh:
        factor, reference = self._base_color(primitive.json)
        colors = self._vertex_colors(primitive)
        if reference and (uv := _read_uv(primitive, reference)) is not None:
            mesh = replace(mesh, uv=uv, texture=self._texture(reference["index"]))
            if self._always_srgb and factor is not None and np.allclose(factor, _TRIMESH_FILLER):
                factor = None
        elif self._always_srgb and factor is not None:
            # Vertex colours are all that such a program shows, if there are any.
            factor = to_linear(255 * factor) if colors is None else None
        if factor is not None and colors is None:
            colors = np.tile(from_linear(factor), (len(mesh.vertices), 1))
        elif factor is not None and colors is not None:
            colors = from_linear(factor * to_linear(colors))
        return replace(mesh, vertices=replace(mesh.vertices, colors=colors))

    def _base_color(self, primitive: Json) -> tuple[np.ndarray | None, Json | None]:
        """The factor, unless it changes nothing, and the reference to the texture."""
        if "material" not in primitive:
            return None, None
        material = self.asset.json["materials"][primitive["material"]]
        older = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
        model = older or material.get("pbrMetallicRoughness", {})
        name = "diffuse" if older else "baseColor"
        factor = np.array(model.get(f"{name}Factor", [1, 1, 1])[:3], np.float32)
        reference = model.get(f"{name}Texture")
        is_plain = reference is None and "COLOR_0" not in primitive["attributes"]
        return factor if is_plain or (factor != 1).any() else None, reference

    def _vertex_colors(self, primitive: Primitive) -> np.ndarray | None:
        if (stored := primitive.stored("COLOR_0")) is None:
            return None
        colors = stored[:, :3]
        if colors.dtype.kind == "f" and stored_white(colors) > 1:
            return to_byte_range(colors)
        white = 1 if colors.dtype.kind == "f" else np.iinfo(colors.dtype).max
        if self._always_srgb or (white == 255 and not self._linear_in_8_bits):
            return colors.astype(np.float32) if white == 255 else to_byte_range(colors)
        return from_linear(colors / np.float32(white))

    def _texture(self, index: int) -> Texture:
        texture = self.asset.json["textures"][index]
        source = texture.get("extensions", {}).get("EXT_texture_webp", texture).get("source")
        if source is None:
            raise InputError("its textures are compressed. Export them as PNG or JPEG.")
        if source not in self._pictures:
            image, asset = self.asset.json["images"][source], self.asset
            content = (
                asset.linked(image["uri"]) if "uri" in image else asset.view(image["bufferView"])
            )
            self._pictures[source] = Texture.of(Image.open(BytesIO(content)))
        sampler = self.asset.json["samplers"][texture["sampler"]] if "sampler" in texture else {}
        along_u, along_v = (
            _WRAPS.get(sampler.get(key, 0), Wrap.REPEAT) for key in ("wrapS", "wrapT")
        )
        return replace(self._pictures[source], wraps=(along_u, along_v))


def _read_uv(primitive: Primitive, reference: Json) -> np.ndarray | None:
    """[V, 2] from the texture's bottom left corner. glTF counts from the top left."""
    transform = reference.get("extensions", {}).get("KHR_texture_transform", {})
    uv = primitive.values(f"TEXCOORD_{transform.get('texCoord', reference.get('texCoord', 0))}")
    if uv is None:
        return None
    if transform:
        cos, sin = np.cos(angle := transform.get("rotation", 0)), np.sin(angle)
        turned = (uv * transform.get("scale", [1, 1])) @ [[cos, -sin], [sin, cos]]
        uv = turned + transform.get("offset", [0, 0])
    return np.stack([uv[:, 0], 1.0 - uv[:, 1]], axis=1)
