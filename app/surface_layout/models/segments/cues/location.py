"""Location and shape: L1 to L6 (section 4.1). Positions run from 0 to 1 across and down the photo."""

import numpy as np

from surface_layout.geometry.lines import half_extent
from surface_layout.models.segments.cues.statistics import differences, named
from surface_layout.models.segments.measurements import Measurements
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues


class Location:
    def __init__(self, measured: Measurements) -> None:
        self._scene = measured
        self._placement = measured.placement

    def of_pairs(self) -> Cues:
        superpixels = self._scene.superpixels
        pairs = superpixels.pairs
        area = superpixels.area[pairs]
        smaller = pairs[np.arange(len(pairs)), area.argmin(axis=1)]
        return {
            **named("L1", differences(self._placement.sums / superpixels.area[:, None], pairs), "xy"),
            "area_ratio": area.min(axis=1) / area.max(axis=1),
            "boundary_share": superpixels.boundary_length / superpixels.perimeter[smaller],
            "straightness": superpixels.boundary_length / superpixels.boundary_span,
        }

    def of_segments(self, segments: Segments) -> Cues:
        measured = self._scene
        area = segments.totals(measured.superpixels.area[:, None])[:, 0]
        x, y = segments.totals(self._placement.sums).T / area
        left, right = self._placement.percentiles(segments, 0)
        top, bottom = self._placement.percentiles(segments, 1)
        half_width, half_height = half_extent(measured.rgb)
        horizon = 0.5 + (measured.horizon.at((2 * x - 1) * half_width) / (2 * half_height) if measured.horizon else 0)
        return {
            "L1_x": x,
            "L1_y": y,
            "L2_x10": left,
            "L2_x90": right,
            "L2_y10": top,
            "L2_y90": bottom,
            "L3_y10": top - horizon,
            "L3_y90": bottom - horizon,
            "L4_side": np.sign(top - horizon) + np.sign(bottom - horizon),
            "L5_superpixels": segments.sizes.astype(np.float64),
            "L6_area": area / measured.superpixels.index.size,
        }
