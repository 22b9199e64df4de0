"""Which way a wall faces, by the vanishing points of the level lines on it."""

import cv2
import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.horizon import Horizon
from surface_layout.geometry.lines import Lines
from surface_layout.geometry.vanishing import VanishingPoints

GRID_CELLS = 80 * 60
VOTES = ("left", "center", "right", "half_left", "half_right", "unexplained")
# Degrees between a wall's normal and the optical axis: it is center below the first, and turned above the second.
BOUNDS = (22.0, 33.0)


def cast_votes(
    lines: Lines,
    points: VanishingPoints,
    horizon: Horizon | None,
    extent: tuple[float, float],
    walls: Floats,
    focal_length: float = 1.0,
    bounds: tuple[float, float] = BOUNDS,
) -> Floats:
    """(votes, h, w): length of line in each cell, counted as far as the (h, w) map `walls` says that it is a wall."""
    size = np.array(walls.shape[::-1])
    offset, slope = (horizon.offset, horizon.slope) if horizon else (0.0, 0.0)
    x, y, w = points.point.T
    on_horizon = np.abs(slope * x - y + offset * w) < (0.05 if horizon else 0.15)
    trusted = on_horizon & (points.membership.sum(axis=0) >= 7)
    turn = np.degrees(np.arctan2(focal_length * w, np.abs(x)))

    steps = np.linspace(-0.45, 0.45, 10)[:, None, None]
    spots = lines.middle + steps * lines.direction * lines.length[:, None]  # (10, lines, 2)
    cell = ((spots / extent + 1) / 2 * size).astype(int).clip(0, size - 1) @ (1, size[0])
    # A line at the horizon's height runs to every level vanishing point, so it tells nothing.
    telling = np.minimum(1, np.abs(spots[..., 1] - offset - slope * spots[..., 0]) / 0.08) ** 2
    could_be_level = np.abs(lines.direction[:, 0]) > 0.35
    weight = walls.ravel()[cell] * telling * could_be_level * lines.length / len(steps)

    places = [VOTES.index("unexplained") * walls.size + cell]
    weights = [0.3 * weight * (1 - points.membership[:, trusted].sum(axis=1))]
    for k in np.flatnonzero(trusted):
        faces_right = spots[..., 0] <= points.position[k, 0]
        vote = 1 if turn[k] < bounds[0] else 2 * faces_right if turn[k] > bounds[1] else 3 + faces_right
        places.append(vote * walls.size + cell)
        weights.append(weight * points.membership[:, k])
    votes = np.bincount(np.ravel(places), np.ravel(weights), len(VOTES) * walls.size)
    return votes.reshape(len(VOTES), *walls.shape).astype(np.float32)


def spread_votes(votes: Floats, reach: float = 1.0) -> Floats:
    """Walls keep their facing from foot to roof, so votes reach further up and down than sideways."""
    return np.array(
        [cv2.GaussianBlur(plane, (0, 0), sigmaX=2.5 * reach, sigmaY=8 * reach) for plane in votes], np.float32
    )
