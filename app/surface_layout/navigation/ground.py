"""The ground around a camera, in metres: one Layout seen through one Camera."""

from dataclasses import dataclass

import numpy as np

from surface_layout.core.arrays import Bools, Ints
from surface_layout.core.classes import VERTICAL, Surface
from surface_layout.core.layout import Layout
from surface_layout.core.limits import FREE_LEVEL
from surface_layout.geometry.camera import Camera
from surface_layout.navigation.contours import LEVELS
from surface_layout.navigation.grid import FREE, OCCUPIED, POROUS, Grid, build_grid
from surface_layout.navigation.rays import Rays, cast_rays, view_ground

_BAND_COSTS = {0.75: 15, 0.5: 33, 0.25: 66}  # for ground that is at least this likely, yet not free


@dataclass(frozen=True)
class Ground:
    layout: Layout
    free_level: float
    by_level: dict[float, Rays]

    @classmethod
    def scan(
        cls,
        layout: Layout,
        camera: Camera,
        range_max_m: float,
        free_level: float = FREE_LEVEL,
        surface: str = "navigable",
    ) -> Ground:
        confidence, hidden = layout.free_confidence(surface), layout.hidden_at(layout.map_size())
        if not layout.shows_scene:
            hidden = np.ones_like(hidden)
        view = view_ground(camera, layout.map_size(), range_max_m)
        levels = {free_level, *LEVELS}
        return cls(layout, free_level, {level: cast_rays(view, confidence, hidden, level) for level in levels})

    @property
    def rays(self) -> Rays:
        return self.by_level[self.free_level]

    def grid(self, resolution_m: float, *, graded: bool = False) -> Grid:
        bands = [(self.rays, FREE)]
        feet = np.full(len(self.rays.end), OCCUPIED)
        if graded:
            bands += [(self.by_level[level], cost) for level, cost in _BAND_COSTS.items() if level < self.free_level]
            feet[self._is_porous(bands[-1][0].foot)] = POROUS
        return build_grid(bands, feet, resolution_m)

    def _is_porous(self, pixel: Ints) -> Bools:
        (width, height), (rows, columns) = self.layout.map_size(), self.layout.surfaces.shape[1:]
        surfaces = self.layout.surfaces[:, pixel // width * rows // height, pixel % width * columns // width]
        others = [surface for surface in (*VERTICAL, Surface.OTHER_SUPPORT) if surface != Surface.POROUS]
        return surfaces[Surface.POROUS] > surfaces[others].sum(axis=0)
