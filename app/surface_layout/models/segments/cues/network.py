"""The network's class probabilities, as one more family of cues."""

import numpy as np

from surface_layout.core.classes import ANSWERS, ROWS
from surface_layout.models.segments.cues.statistics import differences, named, segment_means
from surface_layout.models.segments.measurements import Measurements
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues


class NetworkCues:
    def __init__(self, measured: Measurements) -> None:
        assert measured.network_answers is not None, "a manifest with this family always comes with a network"
        self._superpixels = superpixels = measured.superpixels
        self._sums = superpixels.sums(np.exp(measured.network_answers))
        self._means = self._sums / superpixels.area[:, None]

    def of_pairs(self) -> Cues:
        pairs = self._superpixels.pairs
        first, second = self._means[pairs[:, 0]], self._means[pairs[:, 1]]
        return {
            **named("apart", differences(self._means, pairs), ANSWERS),
            **named("both", first * second, ANSWERS),
            **{f"agree_{question}": (first * second)[:, rows].sum(axis=1) for question, rows in ROWS.items()},
        }

    def of_segments(self, segments: Segments) -> Cues:
        mean = segment_means(self._sums, self._superpixels, segments)
        # How much the segment's superpixels disagree: the evidence against homogeneity.
        variance = segment_means(self._sums * self._means, self._superpixels, segments) - mean**2
        mean = mean.clip(1e-4, 1 - 1e-4)
        return {
            **named("log_odds", np.log(mean / (1 - mean)), ANSWERS),
            **{f"variance_{question}": variance[:, rows].sum(axis=1) for question, rows in ROWS.items()},
        }
