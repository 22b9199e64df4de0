"""Contours of navigable ground (section 10, Figure 24), in pixels of the upright photo."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from app.vision.arrays import Bools, Bytes, Floats
from app.vision.layout import Layout
from app.vision.resampling import size_of

LEVELS = (0.75, 0.5, 0.25)


@dataclass(frozen=True)
class Polygon:
    outer: Floats  # (n, 2): x, y of the outermost pixels
    holes: list[Floats]


@dataclass(frozen=True)
class Contour:
    level: float
    boundary: Floats  # (columns, 2): x, and the top of the free run; the photo's height where none is free
    polygons: list[Polygon]


def at_least(confidence: Bytes, level: float) -> Bools:
    return confidence >= math.ceil(level * 255)


def find_contours(layout: Layout, surface: str = "navigable") -> list[Contour]:
    """They do not depend on the size of the maps that a client asks for."""
    confidence = layout.free_confidence(surface)
    scale = np.divide(layout.photo_size, size_of(confidence))
    contours = []
    for level in LEVELS:
        free = at_least(confidence, level)
        contours.append(Contour(level, _boundary(free, scale), _polygons(free, scale)))
    return contours


def _boundary(free: Bools, scale: Floats) -> Floats:
    height, width = free.shape
    run = np.where(free.all(axis=0), height, free[::-1].argmin(axis=0))
    return np.column_stack([(np.arange(width) + 0.5) * scale[0] - 0.5, (height - run) * scale[1]]).round(2)


def _polygons(free: Bools, scale: Floats) -> list[Polygon]:
    traced, hierarchy = cv2.findContours(free.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [((ring.reshape(-1, 2) + 0.5) * scale - 0.5).round(2) for ring in traced]
    parents = np.reshape(hierarchy, (-1, 4))[:, 3].tolist() if rings else []
    polygons = {i: Polygon(rings[i], []) for i, parent in enumerate(parents) if parent < 0}
    for ring, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            polygons[parent].holes.append(ring)
    return [polygon for polygon in polygons.values() if len(polygon.outer) >= 3]
