"""Long straight edges, after Kosecka and Zhang (section 4.4).

Geometry is in *centred coordinates*: the origin is the photo's centre, x runs right, y runs down
and the longer side has length 1. A usual lens then has a focal length near 1.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats, Ints, kernel
from surface_layout.core.resampling import resize, size_of, size_with_area

# Angles need more pixels than regions do, so lines are not found at the working resolution.
MAX_PIXELS = 640 * 480
MAX_LINES = 400
MIN_LENGTH = 0.025
MIN_LENGTH_PX = 10.0
BORDER = 0.022  # frames and letterbox bars are not part of the scene
_SAME_DIRECTION = math.cos(math.radians(25))


@dataclass(frozen=True)
class Lines:
    """Line segments, longest first."""

    middle: Floats  # (n, 2)
    direction: Floats  # (n, 2), unit length
    length: Floats  # (n,)
    pixel: float  # the side of one pixel of the image in which they were found

    def __len__(self) -> int:
        return len(self.length)

    @cached_property
    def equation(self) -> Floats:
        """(n, 3): a, b, c of ax + by + c = 0, with (a, b) of unit length."""
        normal = self.direction[:, ::-1] * (-1, 1)
        return np.column_stack([normal, -(normal * self.middle).sum(axis=1)])

    @cached_property
    def angle_error(self) -> Floats:
        """(n,): radians by which a line may miss its vanishing point, from lens and pixel noise."""
        return np.hypot(0.005, 0.35 * self.pixel / self.length)


def half_extent(image: Bytes) -> tuple[float, float]:
    """The centred coordinates of the bottom right corner."""
    width, height = size_of(image)
    return 0.5 * width / max(width, height), 0.5 * height / max(width, height)


def find_lines(rgb: Bytes) -> Lines:
    grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
    if grey.size > MAX_PIXELS:
        grey = resize(grey, size_with_area(size_of(grey), MAX_PIXELS))
    dx, dy = cv2.spatialGradient(cv2.GaussianBlur(grey, (5, 5), 0.8))
    edges = cv2.Canny(dx, dy, 12, 28, L2gradient=True)
    side = max(grey.shape)
    shortest = max(MIN_LENGTH_PX, MIN_LENGTH * side)
    found = _trace(np.asarray(edges, np.uint8), np.asarray(dx), np.asarray(dy), shortest)

    middle = (found[:, :2] + 0.5 - np.array(size_of(grey)) / 2) / side
    direction, length = found[:, 2:4], found[:, 4] / side
    on_frame = (np.abs(middle) > np.array(half_extent(grey)) - BORDER) & (np.abs(direction) < 0.02)
    inside = np.flatnonzero(~on_frame.any(axis=1))
    keep = inside[np.argsort(-length[inside], kind="stable")[:MAX_LINES]]
    return Lines(middle[keep], direction[keep], length[keep], 1 / side)


@kernel
def _trace(edges: Bytes, dx: Ints, dy: Ints, shortest: float) -> Floats:
    """Grow runs of edge pixels with one gradient direction. Rows: x, y, direction, length."""
    height, width = edges.shape
    edges[0], edges[-1], edges[:, 0], edges[:, -1] = 0, 0, 0, 0
    run = np.empty((height * width, 2), np.int32)
    found = np.empty((int(height * width / shortest), 5))
    count = 0
    for seed_y in range(height):
        for seed_x in range(width):
            if edges[seed_y, seed_x] == 0:
                continue
            edges[seed_y, seed_x] = 0
            run[0, 0], run[0, 1] = seed_x, seed_y
            sum_x, sum_y = float(dx[seed_y, seed_x]), float(dy[seed_y, seed_x])
            size, done = 1, 0
            while done < size:
                at_x, at_y = run[done, 0], run[done, 1]
                done += 1
                for y in range(at_y - 1, at_y + 2):
                    for x in range(at_x - 1, at_x + 2):
                        if edges[y, x] == 0:
                            continue
                        gx, gy = float(dx[y, x]), float(dy[y, x])
                        norms = math.sqrt((gx * gx + gy * gy) * (sum_x * sum_x + sum_y * sum_y))
                        if gx * sum_x + gy * sum_y > _SAME_DIRECTION * norms:
                            edges[y, x] = 0
                            run[size, 0], run[size, 1] = x, y
                            size += 1
                            sum_x += gx
                            sum_y += gy
            if size >= 0.7 * shortest and count < len(found):
                straight = _fit(run[:size], dx, dy, found[count])
                if straight and found[count, 4] >= shortest:
                    count += 1
    return found[:count]


@kernel
def _fit(run: Ints, dx: Ints, dy: Ints, line: Floats) -> bool:
    """Fit `line` to the run's sub-pixel edge positions, and say whether the run is straight."""
    sx = sy = sxx = sxy = syy = 0.0
    for i in range(len(run)):
        x, y = run[i, 0], run[i, 1]
        step_x = 1 if abs(dx[y, x]) > abs(dy[y, x]) else 0
        step_y = 1 - step_x
        across = dx if step_x else dy
        before = abs(float(across[y - step_y, x - step_x]))
        after = abs(float(across[y + step_y, x + step_x]))
        bend = before + after - 2 * abs(float(across[y, x]))
        shift = min(0.5, max(-0.5, 0.5 * (before - after) / bend)) if bend < 0 else 0.0
        px, py = x + shift * step_x, y + shift * step_y
        sx, sy = sx + px, sy + py
        sxx, sxy, syy = sxx + px * px, sxy + px * py, syy + py * py
    n = len(run)
    mx, my = sx / n, sy / n
    vxx, vxy, vyy = sxx / n - mx * mx, sxy / n - mx * my, syy / n - my * my
    spread = math.hypot(vxx - vyy, 2 * vxy)
    angle = 0.5 * math.atan2(2 * vxy, vxx - vyy)
    length = math.sqrt(6 * (vxx + vyy + spread))  # a uniform segment has variance length² / 12
    line[0], line[1], line[2], line[3], line[4] = mx, my, math.cos(angle), math.sin(angle), length
    return math.sqrt(max(0.0, (vxx + vyy - spread) / 2)) < 0.35 + 0.004 * length
