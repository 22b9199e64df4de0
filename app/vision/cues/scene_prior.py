"""The average of similar scenes: their confidences for segments (Divvala, section 2), their cues for pairs (3)."""

import numpy as np

from app.vision.arrays import Floats
from app.vision.classes import ANSWERS, to_answers
from app.vision.cues.colour import rgb_and_hsv
from app.vision.cues.statistics import differences, named
from app.vision.scene import Scene
from app.vision.segments import Segments
from app.vision.trees import Cues

_CELLS = 16  # the maps are interpolated to this many cells a side; a byte can number them


def _interpolation(coarse: int) -> Floats:
    """(cells, coarse): linear weights along one axis."""
    at = ((np.arange(_CELLS) + 0.5) * coarse / _CELLS - 0.5).clip(0, coarse - 1)
    return np.maximum(0, 1 - np.abs(at[:, None] - np.arange(coarse)))


def superpixel_sums(scene: Scene, *stacks: Floats) -> list[Floats]:
    """For each (c, g, g) stack of coarse maps, its (superpixels, c) sums."""
    x, y = (scene.placement.position * _CELLS).astype(np.uint8)
    overlap = scene.superpixels.histograms(y * np.uint8(_CELLS) + x, _CELLS * _CELLS)
    along = _interpolation(stacks[0].shape[1])
    return [overlap @ (along @ maps @ along.T).reshape(len(maps), -1).T for maps in stacks]


class ScenePriorCues:
    def __init__(self, scene: Scene) -> None:
        assert scene.prior, "a manifest with this family always comes with an index"
        self._superpixels = superpixels = scene.superpixels
        self._surfaces, cues = superpixel_sums(scene, scene.prior.surfaces + 1e-3, scene.prior.cues)
        self._cues = cues / superpixels.area[:, None]

    def of_pairs(self) -> Cues:
        pairs = self._superpixels.pairs
        return {
            **named("colour", differences(rgb_and_hsv(self._cues[:, :3]), pairs), "rgbhsv"),
            **named("texture", differences(self._cues[:, 3:], pairs)),
        }

    def of_segments(self, segments: Segments) -> Cues:
        return named("mean", to_answers(segments.totals(self._surfaces).T).T, ANSWERS)
