"""Frames that show no scene."""

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes
from surface_layout.core.resampling import size_of, size_with_area


def shows_a_scene(rgb: Bytes) -> bool:
    """False for a blank frame, a covered lens or noise, where classifiers would guess ground from position alone.

    A scene has more detail than a smooth glow, and more contrast between large areas than noise.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    cells = min(75, grey.size / 64)  # each must average many pixels, even in a tiny photo
    columns, rows = size_with_area(size_of(rgb), cells, shortest=2)
    fine = cv2.resize(grey, (4 * columns, 4 * rows), interpolation=cv2.INTER_AREA).astype(np.float32)
    coarse = fine.reshape(rows, 4, columns, 4).mean(axis=(1, 3))
    detailed_share = np.mean(np.abs(cv2.Laplacian(fine, cv2.CV_32F)) > 10)
    # Averaging 16 cells of noise leaves a quarter of its deviation.
    return bool(detailed_share > 0.02 and coarse.std() > 0.4 * fine.std())
