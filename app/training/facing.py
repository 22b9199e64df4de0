"""Model-labelled facing for walls whose label says only "planar".

Nearly all true facing labels are indoor. Outdoors, a wall's level lines meet in a vanishing
point that tells which way it runs. Where the lines on a wall agree, their answer is used as a
training label; elsewhere the label stays partial. Evaluation never uses these labels.
"""

import cv2
import numpy as np

from app.training import codes
from app.vision.arrays import Bytes
from app.vision.horizon import estimate_horizon
from app.vision.lines import Lines, find_lines, half_extent
from app.vision.resampling import resize, resize_labels, size_of, size_with_area
from app.vision.vanishing import find_vanishing_points

# For a usual lens: degrees between the wall's normal and the optical axis.
CENTER_BELOW, TURNED_ABOVE = 22, 33
_VOTE_PIXELS = 80 * 60


def label_facing(rgb: Bytes, labels: Bytes) -> Bytes:
    """The label codes, with a facing for planar pixels wherever the lines agree on one."""
    if not (labels == codes.ANY_PLANAR).any():
        return labels
    # Chance alignments seldom survive a second look at another scale, in a mirror.
    second_view = resize(np.ascontiguousarray(rgb[:, ::-1]), size_with_area(size_of(rgb), 1.7 * rgb.size / 3))
    first = _vote(find_lines(rgb), labels)
    second = codes.MIRRORED[_vote(find_lines(second_view), labels[:, ::-1])[:, ::-1]]
    return np.where((labels == codes.ANY_PLANAR) & (first == second), first, labels)


def _vote(lines: Lines, labels: Bytes) -> Bytes:
    points = find_vanishing_points(lines)
    size = size_with_area(size_of(labels), _VOTE_PIXELS)
    walls = resize_labels(labels, size) == codes.ANY_PLANAR
    horizon = estimate_horizon(points)
    offset, slope = (horizon.offset, horizon.slope) if horizon else (0.0, 0.0)
    x, y, w = points.point.T
    on_horizon = np.abs(slope * x - y + offset * w) < (0.05 if horizon else 0.15)
    turn = np.degrees(np.arctan2(w, np.abs(x)))

    steps = np.linspace(-0.45, 0.45, 10)[:, None, None]
    spots = lines.middle + steps * lines.direction * lines.length[:, None]  # (10, lines, 2)
    cells = ((spots / half_extent(labels) + 1) / 2 * size).astype(int).clip(0, np.array(size) - 1)
    cell = cells[..., 1] * size[0] + cells[..., 0]
    # A line at the horizon's height runs to every level vanishing point, so it tells nothing.
    telling = np.minimum(1, np.abs(spots[..., 1] - offset - slope * spots[..., 0]) / 0.08) ** 2
    could_be_level = np.abs(lines.direction[:, 0]) > 0.35
    weight = walls.ravel()[cell] * telling * could_be_level * lines.length / len(steps)

    votes = np.zeros((4, size[1], size[0]), np.float32)  # left, center, right, none of them
    trusted = on_horizon & (points.membership.sum(axis=0) >= 7)
    unexplained = 1 - points.membership[:, trusted].sum(axis=1)
    np.add.at(votes.reshape(-1), 3 * walls.size + cell, 0.3 * weight * unexplained)
    for k in np.flatnonzero(trusted):
        sideways = np.where(spots[..., 0] > points.position[k, 0], 0, 2)
        vote = 1 if turn[k] < CENTER_BELOW else sideways if turn[k] > TURNED_ABOVE else 3
        np.add.at(votes.reshape(-1), vote * walls.size + cell, weight * points.membership[:, k])
    # Walls keep their facing from foot to roof, so votes reach further up and down than sideways.
    votes = np.stack([cv2.GaussianBlur(plane, (0, 0), sigmaX=2.5, sigmaY=8) for plane in votes])
    agreed = (votes[:3].max(axis=0) > 0.72 * votes.sum(axis=0)) & (votes.sum(axis=0) > 2e-4)
    facing = np.where(agreed, codes.LEFT + votes[:3].argmax(axis=0), codes.ANY_PLANAR).astype(np.uint8)
    return resize_labels(facing, size_of(labels))
