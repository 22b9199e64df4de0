"""What counts as free for one robot. Each function moves probability between ground and other support."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.classes import Surface
from surface_layout.core.layout import NO_TERRAIN, Layout
from surface_layout.core.resampling import Size
from surface_layout.core.terrain import TERRAINS, Terrain
from surface_layout.errors import OptionError
from surface_layout.geometry.camera import Camera
from surface_layout.geometry.lens import Lens

LOW_CAMERA_M = 0.35  # seats, beds and tables are higher


def seen_from(layout: Layout, camera: Camera | None) -> Layout:
    """A camera lower than furniture cannot look down on it, so what looks like a furniture top there is floor."""
    if camera is None or camera.pose.height_m >= LOW_CAMERA_M or layout.furniture is None or not layout.shows_scene:
        return layout
    rows, columns = layout.furniture.shape
    looks_down = camera.pose.rotation[2] @ _directions(camera.lens, (columns, rows)) < 0
    return _moved(layout, layout.furniture * looks_down.reshape(rows, columns), Surface.OTHER_SUPPORT, Surface.GROUND)


def limited_to(layout: Layout, drive_on: Collection[Terrain] | None) -> Layout:
    """Other terrain counts as support that cannot be driven on, so its edge is an obstacle."""
    if drive_on is None:
        return layout
    if layout.terrains is None:
        raise OptionError(NO_TERRAIN)
    forbidden = layout.terrains[[name not in drive_on for name in TERRAINS]].sum(axis=0)
    return _moved(layout, forbidden, Surface.GROUND, Surface.OTHER_SUPPORT)


def _moved(layout: Layout, share: Floats, source: Surface, target: Surface) -> Layout:
    surfaces = layout.surfaces.copy()
    amount = surfaces[source] * np.minimum(cv2.resize(share, surfaces.shape[:0:-1]), 1)
    surfaces[source] -= amount
    surfaces[target] += amount
    return replace(layout, surfaces=surfaces)


@lru_cache(maxsize=4)
def _directions(lens: Lens, size: Size) -> Floats:
    return lens.resized(size).directions(np.indices(size[::-1], np.float64)[::-1].reshape(2, -1))
