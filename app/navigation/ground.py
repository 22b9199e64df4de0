"""The ground around a camera, in metres: one Layout seen through one Camera."""

from dataclasses import dataclass

import numpy as np

from app.navigation.camera import Camera
from app.navigation.contours import LEVELS
from app.navigation.grid import FREE, OCCUPIED, POROUS, Grid, build_grid
from app.navigation.rays import Rays, cast_rays, view_ground
from app.options import NavigationOptions
from app.vision.arrays import Bools, Ints
from app.vision.classes import VERTICAL, Surface
from app.vision.layout import Layout

_BAND_COSTS = {0.75: 15, 0.5: 33, 0.25: 66}  # for ground that is at least this likely, yet not free


@dataclass(frozen=True)
class Ground:
    layout: Layout
    options: NavigationOptions
    by_level: dict[float, Rays]

    @classmethod
    def seen(cls, layout: Layout, camera: Camera, options: NavigationOptions, hidden: Bools | None = None) -> "Ground":
        """`hidden` is at the layout's default map size."""
        confidence = layout.free_confidence(options.surface)
        if hidden is None or not layout.shows_scene:
            hidden = np.full(confidence.shape, not layout.shows_scene)
        view = view_ground(camera, layout.map_size(), options.range_max_m)
        levels = {options.free_level, *LEVELS}
        return cls(layout, options, {level: cast_rays(view, confidence, hidden, level) for level in levels})

    @property
    def rays(self) -> Rays:
        return self.by_level[self.options.free_level]

    def grid(self) -> Grid:
        bands = [(self.rays, FREE)]
        feet = np.full(len(self.rays.end), OCCUPIED)
        if self.options.graded:
            bands += [
                (self.by_level[level], cost) for level, cost in _BAND_COSTS.items() if level < self.options.free_level
            ]
            feet[self._is_porous(bands[-1][0].foot)] = POROUS
        return build_grid(bands, feet, self.options.resolution_m)

    def _is_porous(self, pixel: Ints) -> Bools:
        (width, height), (rows, columns) = self.layout.map_size(), self.layout.surfaces.shape[1:]
        surfaces = self.layout.surfaces[:, pixel // width * rows // height, pixel % width * columns // width]
        others = [surface for surface in (*VERTICAL, Surface.OTHER_SUPPORT) if surface != Surface.POROUS]
        return surfaces[Surface.POROUS] > surfaces[others].sum(axis=0)
