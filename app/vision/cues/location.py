"""Location and shape: L1 to L6 (section 4.1). Positions run from 0 to 1 across and down the photo."""

import numpy as np

from app.vision.cues.statistics import differences, named
from app.vision.lines import half_extent
from app.vision.scene import Scene
from app.vision.segments import Segments
from app.vision.trees import Cues


class Location:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._placement = scene.placement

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
        scene = self._scene
        area = segments.totals(scene.superpixels.area[:, None])[:, 0]
        x, y = segments.totals(self._placement.sums).T / area
        left, right = self._placement.percentiles(segments, 0)
        top, bottom = self._placement.percentiles(segments, 1)
        half_width, half_height = half_extent(scene.rgb)
        horizon = 0.5 + (scene.horizon.at((2 * x - 1) * half_width) / (2 * half_height) if scene.horizon else 0)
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
            "L6_area": area / scene.superpixels.index.size,
        }
