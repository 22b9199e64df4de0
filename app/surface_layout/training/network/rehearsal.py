"""Pictures on which a fine-tuned network is held to its old answers, so that it keeps what it knew."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import skimage.data

from surface_layout.core.arrays import Bytes
from surface_layout.core.classes import Surface
from surface_layout.core.photo import read_photo
from surface_layout.core.resampling import resize
from surface_layout.training.network.outputs import KINDS
from surface_layout.training.network.samples import Sample

_SIZE, _COUNT = (320, 240), 300
_OTHER_SCENES = ("astronaut.png", "brick.png", "chelsea.png", "coffee.png", "coins.png", "grass.png", "gravel.png")


def mixtures(samples: Sequence[Sample]) -> list[Sample]:
    """Crops and mixtures of the user's frames and of scikit-image's photos, with no labels.

    The user's frames come turned over or as their top third, where the old answers do not contradict the labels.
    They also come as close-ups: a skirting may be of the floor's own tile, so a texture alone must not become ground.
    """
    rng = np.random.default_rng(0)
    others = [read_photo(Path(skimage.data.data_dir, name)).rgb for name in _OTHER_SCENES]

    def piece() -> Bytes:
        rgb = samples[int(rng.integers(len(samples)))].rgb
        upper, other = rgb[: len(rgb) // 3], others[rng.integers(len(others))]
        kind = rng.choice(5, p=[0.2, 0.15, 0.05, 0.3, 0.3])
        rgb = (upper, rgb[::-1], np.rot90(rgb), other, rgb)[kind]
        shares = rng.uniform(0.4, 1, 2) if kind < 4 else rng.uniform(0.08, 0.25) * np.ones(2)
        height, width = np.maximum(2, shares * rgb.shape[:2]).astype(int)
        top, left = rng.integers(len(rgb) - height + 1), rng.integers(rgb.shape[1] - width + 1)
        return resize(np.ascontiguousarray(rgb[top : top + height, left : left + width]), _SIZE)

    def mixture() -> Sample:
        picture = piece().copy()
        for _ in range(rng.integers(3)):
            corners = cv2.convexHull((rng.uniform(-0.2, 1.2, (4, 2)) * _SIZE).astype(np.int32))
            cv2.copyTo(piece(), cv2.fillConvexPoly(np.zeros(_SIZE[::-1], np.uint8), corners, (1,)), picture)
        return Sample(picture, *unknown)

    unknown = np.zeros((6, 8, len(Surface)), np.uint8), np.zeros((6, 8, KINDS), np.uint8), np.full((2, 3), np.nan)
    return [mixture() for _ in range(_COUNT)]
