"""Facing from vanishing points, for the lines that the network takes to be on walls.

The network sees too few pixels to measure how slightly lines converge; P11 to P13 can, but cannot
tell a wall's lines from a table's. This joins the two.
"""

import cv2
import numpy as np

from app.vision.classes import ANSWERS
from app.vision.cues.statistics import named, segment_means
from app.vision.lines import half_extent
from app.vision.resampling import size_of, size_with_area
from app.vision.scene import Scene
from app.vision.segments import Segments
from app.vision.trees import Cues
from app.vision.wall_votes import GRID_CELLS, VOTES, cast_votes, spread_votes

_VERTICAL, _PLANAR = (list(ANSWERS).index(name) for name in ("vertical", "planar"))


class Walls:
    def __init__(self, scene: Scene) -> None:
        assert scene.network, "a manifest with this family always comes with a network"
        size = size_with_area(size_of(scene.rgb), GRID_CELLS)
        walls = np.exp(cv2.resize(scene.network.answers[_VERTICAL] + scene.network.answers[_PLANAR], size))
        votes = cast_votes(scene.lines, scene.points, scene.horizon, half_extent(scene.rgb), walls)
        near, wide = spread_votes(votes), spread_votes(votes, 2.5)
        # As shares of all votes; where there are few, all shares are near zero.
        shares = np.concatenate([one / (one.sum(axis=0) + 5e-5) for one in (near, wide)] + [near.sum(axis=0)[None]])
        height, width = scene.superpixels.index.shape
        rows, columns = (
            ((np.arange(side) + 0.5) * cells / side).astype(int)
            for side, cells in ((height, size[1]), (width, size[0]))
        )
        self._superpixels = scene.superpixels
        self._sums = scene.superpixels.sums(shares.take(columns, axis=2).take(rows, axis=1))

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
