"""The average of similar scenes: their confidences for segments (Divvala, section 2), their cues for pairs (3)."""

import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.classes import ANSWERS, to_answers
from surface_layout.models.segments.cues.colour import rgb_and_hsv
from surface_layout.models.segments.cues.statistics import differences, named
from surface_layout.models.segments.measurements import Measurements
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues

_CELLS = 16  # the maps are interpolated to this many cells a side


def _interpolation(coarse: int) -> Floats:
    """(cells, coarse): linear weights along one axis."""
    at = ((np.arange(_CELLS) + 0.5) * coarse / _CELLS - 0.5).clip(0, coarse - 1)
    return np.maximum(0, 1 - np.abs(at[:, None] - np.arange(coarse)))


def superpixel_sums(measured: Measurements, maps: Floats) -> Floats:
    """From (c, g, g) coarse maps to (superpixels, c) sums."""
    along = _interpolation(maps.shape[1])
    return measured.superpixels.grid_sums(along @ maps @ along.T)


class ScenePriorCues:
    def __init__(self, measured: Measurements) -> None:
        assert measured.prior, "a manifest with this family always comes with an index"
        self._superpixels = superpixels = measured.superpixels
        self._surfaces = superpixel_sums(measured, measured.prior.surfaces + 1e-3)
        self._cues = superpixel_sums(measured, measured.prior.cues) / superpixels.area[:, None]

    def of_pairs(self) -> Cues:
        pairs = self._superpixels.pairs
        return {
            **named("colour", differences(rgb_and_hsv(self._cues[:, :3]), pairs), "rgbhsv"),
            **named("texture", differences(self._cues[:, 3:], pairs)),
        }

    def of_segments(self, segments: Segments) -> Cues:
        return named("mean", to_answers(segments.totals(self._surfaces).T).T, ANSWERS)
