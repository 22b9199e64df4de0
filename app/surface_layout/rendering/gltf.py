"""Textured meshes as a glTF binary."""

from typing import Any

import numpy as np
from PIL import Image

from surface_layout.applications.popup import Mesh
from surface_layout.core.arrays import Bytes

_UNLIT = "KHR_materials_unlit"  # the photo has its light in it already


def encode_glb(meshes: dict[str, Mesh], rgb: Bytes, extras: dict[str, Any]) -> bytes:
    """glTF's axes: x right, y up, and the camera looks along -z from above the origin."""
    import trimesh  # slow to import, and most workers never need it

    # trimesh saves the texture itself, in the image's `format`, and Pillow takes the settings from `encoderinfo`.
    texture = Image.fromarray(rgb)
    texture.format, texture.encoderinfo = "JPEG", {"quality": 92}
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=texture, metallicFactor=0.0, doubleSided=True)
    scene = trimesh.Scene()
    for name, mesh in meshes.items():
        x, y, z = mesh.vertices.T
        # trimesh counts texture rows from the bottom.
        visual = trimesh.visual.TextureVisuals(uv=mesh.texture_points * (1, -1) + (0, 1), material=material)
        surface = trimesh.Trimesh(np.column_stack([-y, z, -x]), mesh.triangles, visual=visual, process=False)
        scene.add_geometry(surface, node_name=name, geom_name=name)

    def complete(tree: dict[str, Any]) -> None:
        tree["asset"]["extras"] = extras
        tree["extensionsUsed"] = [_UNLIT]
        tree["samplers"] = [{"wrapS": 33071, "wrapT": 33071}]  # clamp, or the sky would bleed into the ground's edge
        for one in tree["textures"]:
            one["sampler"] = 0
        for one in tree["materials"]:
            one["extensions"] = {_UNLIT: {}}

    return bytes(trimesh.exchange.gltf.export_glb(scene, include_normals=False, tree_postprocessor=complete))
