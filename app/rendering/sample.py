"""A drawn street, to warm a worker with."""

import cv2
import numpy as np

from app.vision.arrays import Bytes


def sample_photo() -> Bytes:
    rgb = np.random.default_rng(0).integers(90, 130, (120, 160, 3), np.uint8)
    rgb[:60] = 150, 190, 240
    for x, colour in ((0, (150, 80, 60)), (159, (200, 190, 160))):
        cv2.fillConvexPoly(rgb, np.array([(x, 0), (80, 60), (x, 119)]), colour)
        for y in range(0, 120, 15):
            cv2.line(rgb, (x, y), (80, 60), (30, 30, 30))
    return rgb
