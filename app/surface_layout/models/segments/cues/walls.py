"""Facing from vanishing points, for the lines that the network takes to be on walls.

The network sees too few pixels to measure how slightly lines converge; P11 to P13 can, but cannot
tell a wall's lines from a table's. This joins the two.
"""

import cv2
import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.classes import ANSWERS
from surface_layout.core.resampling import size_of, size_with_area
from surface_layout.geometry.lines import half_extent
from surface_layout.geometry.wall_votes import BOUNDS, GRID_CELLS, VOTES, cast_votes, spread_votes
from surface_layout.models.segments.cues.statistics import named, segment_means
from surface_layout.models.segments.measurements import Measurements
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues

_VERTICAL, _PLANAR = (list(ANSWERS).index(name) for name in ("vertical", "planar"))


def votes_on_walls(measured: Measurements, focal_length: float = 1.0, bounds: tuple[float, float] = BOUNDS) -> Floats:
    assert measured.network_answers is not None, "only a model with a network knows where the walls are"
    size = size_with_area(size_of(measured.rgb), GRID_CELLS)
    walls = np.exp(cv2.resize(measured.network_answers[_VERTICAL] + measured.network_answers[_PLANAR], size))
    extent = half_extent(measured.rgb)
    return cast_votes(measured.lines, measured.points, measured.horizon, extent, walls, focal_length, bounds)


class Walls:
    def __init__(self, measured: Measurements) -> None:
        votes = votes_on_walls(measured)
        near, wide = spread_votes(votes), spread_votes(votes, 2.5)
        # As shares of all votes; where there are few, all shares are near zero.
        shares = np.concatenate([one / (one.sum(axis=0) + 5e-5) for one in (near, wide)] + [near.sum(axis=0)[None]])
        self._superpixels, self._sums = measured.superpixels, measured.superpixels.grid_sums(shares)

    def of_pairs(self) -> Cues:
        return {}

    def of_segments(self, segments: Segments) -> Cues:
        means = segment_means(self._sums, self._superpixels, segments)
        near, wide = means[:, : len(VOTES)], means[:, len(VOTES) : -1]
        # Trees cannot subtract, so each facing's lead over its rivals is a cue of its own.
        left, center, right, half_left, half_right, _ = (near + wide).T
        sides = left + half_left / 2, center, right + half_right / 2
        leads = np.column_stack([2 * side - sum(sides) for side in sides])
        return {
            **named("near", near, VOTES),
            **named("wide", wide, VOTES),
            **named("lead", leads, VOTES[:3]),
            "density": means[:, -1],
        }
