"""Contours of navigable ground (section 10, Figure 24), in pixels of the upright photo."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from surface_layout.core.arrays import Bools, Floats, Ints, kernel
from surface_layout.core.layout import Layout
from surface_layout.core.resampling import size_of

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


def threshold(level: float) -> int:
    """The least 8-bit confidence that is at least `level`."""
    return math.ceil(level * 255)


def find_contours(layout: Layout, surface: str = "navigable") -> list[Contour]:
    """They do not depend on the size of the maps that a client asks for.

    Hidden pixels are never free, and a column's walk begins above those at its foot.
    """
    confidence = layout.free_confidence(surface)
    scale = np.divide(layout.photo_size, size_of(confidence))
    contours = []
    for level in LEVELS:
        free = confidence >= threshold(level)
        contours.append(Contour(level, _boundary(free, layout.hidden, scale), _polygons(free, scale)))
    return contours


def _boundary(free: Bools, hidden: Bools | None, scale: Floats) -> Floats:
    height, width = free.shape
    skipped: Ints | int = 0
    if hidden is not None:
        skipped = _run_from_bottom(hidden)
        free = free | (np.arange(height)[::-1, None] < skipped)
    run = _run_from_bottom(free)
    run[run == skipped] = 0
    return np.column_stack([(np.arange(width) + 0.5) * scale[0] - 0.5, (height - run) * scale[1]]).round(2)


@kernel
def _run_from_bottom(flags: Bools) -> Ints:
    run, going = np.zeros(flags.shape[1], np.int32), np.ones(flags.shape[1], np.int32)
    for row in range(len(flags) - 1, -1, -1):
        for column in range(flags.shape[1]):
            going[column] &= flags[row, column]
            run[column] += going[column]
        if going.sum() == 0:
            break
    return run


def _polygons(free: Bools, scale: Floats) -> list[Polygon]:
    traced, hierarchy = cv2.findContours(free.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [((ring.reshape(-1, 2) + 0.5) * scale - 0.5).round(2) for ring in traced]
    parents = np.reshape(hierarchy, (-1, 4))[:, 3].tolist() if rings else []
    polygons = {i: Polygon(rings[i], []) for i, parent in enumerate(parents) if parent < 0}
    for ring, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            polygons[parent].holes.append(ring)
    return [polygon for polygon in polygons.values() if len(polygon.outer) >= 3]
