"""Steady free space in a sequence of frames.

Sensor noise alone moves the edge of free ground. So while the ground and what stands on it look as they did, each
pixel keeps the lowest confidence that it has had. Once anything there changes, the frame is answered alone.
Either way nothing is free that the frame itself does not show free, so what is remembered can never be unsafe.
"""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes
from surface_layout.core.layout import Layout

_BLOCKS = (40, 30)  # the picture is compared in this many blocks, whose means hardly feel the noise
_CHANGE = 6  # grey levels
_CLEARLY_HIGHER, _CONFIRMATIONS = 64, 10  # a confidence that is this much higher, for so many frames, is believed


@dataclass
class History:
    """What one camera's earlier frames showed."""

    _settings: object = None
    _picture: Bytes = field(default_factory=lambda: np.zeros(0, np.uint8))  # when it last changed
    _lowest: Bytes = field(default_factory=lambda: np.zeros(0, np.uint8))
    _higher_for: Bytes = field(default_factory=lambda: np.zeros(0, np.uint8))

    def steadied(self, layout: Layout, rgb: Bytes, surface: str, settings: object) -> Layout:
        """Takes in the next frame. Under other `settings` than the last one's, it starts afresh."""
        confidence, settings = layout.free_plane(surface), (settings, surface, layout.photo_size)
        sampled = cv2.resize(rgb, (8 * _BLOCKS[0], 8 * _BLOCKS[1]))
        picture = np.asarray(cv2.resize(sampled, _BLOCKS, interpolation=cv2.INTER_AREA), np.uint8)
        if settings != self._settings or self._has_changed(picture, confidence):
            self._settings, self._picture = settings, picture
            self._lowest, self._higher_for = confidence, np.zeros_like(confidence)
            return layout
        self._higher_for = (self._higher_for + 1) * (cv2.subtract(confidence, self._lowest) > _CLEARLY_HIGHER)
        self._lowest = np.where(self._higher_for >= _CONFIRMATIONS, confidence, np.minimum(self._lowest, confidence))
        return replace(layout, free_limit=self._lowest)

    def _has_changed(self, picture: Bytes, confidence: Bytes) -> bool:
        """On the ground or next to it. Waving trees and passing clouds do not count."""
        ground = cv2.resize(np.maximum(confidence, self._lowest), _BLOCKS, interpolation=cv2.INTER_AREA)
        near_ground = cv2.dilate(ground, np.ones((3, 3), np.uint8)) > 16
        return bool((cv2.absdiff(picture, self._picture)[near_ground] > _CHANGE).any())
