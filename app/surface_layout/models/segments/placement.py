"""Where superpixels and segments lie. Positions run from 0 to 1 across and down the photo."""

import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.superpixels import Superpixels

_BINS = 48  # percentiles do not add up over superpixels, but histograms do


class Placement:
    def __init__(self, superpixels: Superpixels) -> None:
        height, width = superpixels.index.shape
        x = np.broadcast_to(((np.arange(width) + 0.5) / width).astype(np.float32), (height, width))
        y = np.broadcast_to(((np.arange(height) + 0.5) / height).astype(np.float32)[:, None], (height, width))
        self.position = np.stack([x, y])
        self.sums = superpixels.sums(self.position)
        self._histograms = [superpixels.histograms((axis * _BINS).astype(np.uint8), _BINS) for axis in (x, y)]

    def percentiles(self, segments: Segments, axis: int) -> tuple[Floats, Floats]:
        """The 10th and the 90th, of x (axis 0) or y (axis 1)."""
        counts = segments.totals(self._histograms[axis])
        cumulative = counts.cumsum(axis=1)
        each = np.arange(len(segments))

        def percentile(share: float) -> Floats:
            wanted = share * cumulative[:, -1]
            found = (cumulative >= wanted[:, None]).argmax(axis=1)
            return np.asarray((found + 1 - (cumulative[each, found] - wanted) / counts[each, found]) / _BINS)

        return percentile(0.1), percentile(0.9)
