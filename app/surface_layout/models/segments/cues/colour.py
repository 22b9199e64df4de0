"""Colour: C1 to C4 (section 4.2)."""

import cv2
import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.models.segments.cues.statistics import differences, divergences, named, segment_means
from surface_layout.models.segments.measurements import Measurements
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues

_HUE_BINS, _SATURATION_BINS = 5, 3


def rgb_and_hsv(rgb: Floats) -> Floats:
    """(n, 3) in 0..255 to (n, 6) in 0..1."""
    unit = (rgb / 255).astype(np.float32)
    return np.hstack([unit, cv2.cvtColor(unit[None], cv2.COLOR_RGB2HSV)[0] / (360, 1, 1)])


class Colour:
    def __init__(self, measured: Measurements) -> None:
        self._superpixels = superpixels = measured.superpixels
        hsv = cv2.cvtColor(measured.rgb, cv2.COLOR_RGB2HSV_FULL).astype(np.uint16)
        self._rgb = superpixels.sums(measured.rgb.transpose(2, 0, 1))
        self._hue = superpixels.histograms((hsv[..., 0] * _HUE_BINS >> 8).astype(np.uint8), _HUE_BINS)
        self._saturation = superpixels.histograms(
            (hsv[..., 1] * _SATURATION_BINS >> 8).astype(np.uint8), _SATURATION_BINS
        )

    def of_pairs(self) -> Cues:
        pairs = self._superpixels.pairs
        apart = differences(rgb_and_hsv(self._rgb / self._superpixels.area[:, None]), pairs)
        apart[:, 3] = np.minimum(apart[:, 3], 1 - apart[:, 3])  # hue is an angle
        return {
            **named("C1", apart[:, :3], "rgb"),
            **named("C2", apart[:, 3:], "hsv"),
            "C3": divergences(self._hue, pairs),
            "C4": divergences(self._saturation, pairs),
        }

    def of_segments(self, segments: Segments) -> Cues:
        mean = rgb_and_hsv(segment_means(self._rgb, self._superpixels, segments))
        return {
            **named("C1", mean[:, :3], "rgb"),
            **named("C2", mean[:, 3:], "hsv"),
            **named("C3", segment_means(self._hue, self._superpixels, segments)),
            **named("C4", segment_means(self._saturation, self._superpixels, segments)),
        }
