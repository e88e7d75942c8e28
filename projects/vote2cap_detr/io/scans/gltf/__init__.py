"""glTF and GLB files.

They are read here and not by trimesh, which drops what decides their colours: the type of the
stored values, further sets of texture coordinates, transforms and samplers.
"""

from .scene import read_gltf

__all__ = ["read_gltf"]
