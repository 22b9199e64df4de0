"""Model-labelled facing for walls whose label says only "planar".

Nearly all true facing labels are indoor. Outdoors, a wall's level lines meet in a vanishing
point that tells which way it runs. Where the lines on a wall agree, their answer is used as a
training label; elsewhere the label stays partial. Evaluation never uses these labels.
"""

import numpy as np

from surface_layout.core.arrays import Bytes
from surface_layout.core.resampling import resize, resize_labels, size_of, size_with_area
from surface_layout.geometry.horizon import estimate_horizon
from surface_layout.geometry.lines import Lines, find_lines, half_extent
from surface_layout.geometry.vanishing import find_vanishing_points
from surface_layout.geometry.wall_votes import GRID_CELLS, cast_votes, spread_votes
from surface_layout.training.data import codes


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
    walls = resize_labels(labels, size_with_area(size_of(labels), GRID_CELLS)) == codes.ANY_PLANAR
    votes = spread_votes(cast_votes(lines, points, estimate_horizon(points), half_extent(labels), walls * 1.0))
    agreed = (votes[:3].max(axis=0) > 0.72 * votes.sum(axis=0)) & (votes.sum(axis=0) > 2e-4)
    facing = np.where(agreed, codes.LEFT + votes[:3].argmax(axis=0), codes.ANY_PLANAR).astype(np.uint8)
    return resize_labels(facing, size_of(labels))
