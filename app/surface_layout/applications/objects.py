"""Objects in perspective (section 10, Figure 23): a detector's boxes, weighed against surfaces and viewpoint.

The detector's score is taken as a probability, and its odds are multiplied by three likelihood
ratios. Their shapes are chosen from the geometry, not learned.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from surface_layout.applications.boxes import Box
from surface_layout.applications.viewpoint import Viewpoint
from surface_layout.core.classes import SUPPORT, VERTICAL, Surface
from surface_layout.core.layout import Layout
from surface_layout.errors import OptionError

_HEIGHT_SPREAD = 0.15  # of a class's heights, with a box's looseness


@dataclass(frozen=True)
class Placed:
    score: float
    detector_score: float
    on_support: bool
    distance_m: float | None
    height_m: float | None
    support_below: float | None
    solid: float


def place_objects(boxes: list[Box], layout: Layout, viewpoint: Viewpoint) -> list[Placed]:
    width, height = layout.photo_size
    surfaces = layout.surfaces
    planes = (surfaces[list(SUPPORT)].sum(axis=0), surfaces[list(VERTICAL)].sum(axis=0), surfaces[Surface.SOLID])
    support, vertical, solid = (cv2.integral(plane, sdepth=cv2.CV_64F) for plane in planes)
    scale = surfaces.shape[2] / width, surfaces.shape[1] / height

    def mean(sums: np.ndarray, left: float, top: float, right: float, bottom: float) -> float:
        x0, y0 = (
            min(max(int(at * by), 0), side - 2)
            for at, by, side in zip((left, top), scale, sums.shape[::-1], strict=True)
        )
        x1 = min(max(math.ceil(right * scale[0]), x0 + 1), sums.shape[1] - 1)
        y1 = min(max(math.ceil(bottom * scale[1]), y0 + 1), sums.shape[0] - 1)
        return min(
            1.0, max(0.0, float(sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]) / ((x1 - x0) * (y1 - y0)))
        )

    placed = []
    for number, box in enumerate(boxes):
        left, top, right, bottom = box.box
        if right <= 0 or bottom <= 0 or left >= width or top >= height:
            raise OptionError(
                f"boxes: box {number} lies outside the {width}x{height} photo. Give pixels of the upright photo."
            )
        body = mean(solid, *box.box)
        ratio = 0.2 + 0.6 * mean(vertical, *box.box) + 2.5 * body
        below = distance = tall = None
        if bottom < height - 1:  # a foot that the frame cuts off says nothing
            below = mean(support, left, bottom, right, bottom + max(0.15 * (bottom - top), 0.015 * height))
            distance, tall, fit = _in_perspective(box, viewpoint, height)
            ratio *= (0.4 + 1.4 * below) * fit
        odds = box.score * ratio
        stands = distance is not None and below is not None and below >= 0.5
        placed.append(Placed(odds / (odds + 1 - box.score), box.score, stands, distance, tall, below, body))
    return placed


def _in_perspective(box: Box, viewpoint: Viewpoint, photo_height: int) -> tuple[float | None, float | None, float]:
    """Distance and height if it stood on the ground; and how much likelier a real one is there than a false box."""
    camera, (left, top, right, bottom) = viewpoint.camera, box.box
    middle = (left + right) / 2
    foot, head = (-camera.rays_through(np.array([[middle, middle], [bottom, top]]) - 0.5)[2]).tolist()  # fall per metre
    expected = (foot - head) * camera.pose.height_m / box.usual_height_m
    spread = math.hypot(viewpoint.pitch_error, expected * math.hypot(_HEIGHT_SPREAD, viewpoint.height_error))
    # Heavy tails, against a false box that may lie at any height in the photo.
    density = 0.375 / spread * (1 + ((foot - expected) / spread) ** 2 / 4) ** -2.5
    ratio = 0.02 + min(density * photo_height / camera.lens.fy, 5.0)
    if foot < 1e-3:
        return None, None, ratio
    return (
        camera.pose.height_m / foot,
        camera.pose.height_m * (foot - head) / foot if top > 0 else None,
        ratio if top > 0 else 1.0,
    )
