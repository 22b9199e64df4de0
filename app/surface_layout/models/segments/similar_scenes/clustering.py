"""Mean shift over the matches' confidences, which sheds those that only look alike (Divvala, section 2)."""

import numpy as np

from surface_layout.core.arrays import Bools, Floats

_ROUNDS = 10


def largest_cluster(points: Floats) -> Bools:
    """Which of (n, d) points belong to the most popular mode."""
    points = points - points.mean(axis=0)
    products = points @ points.T
    lengths = np.diag(products)
    # The window is as wide as the points' usual spacing, so it suits close matches and loose ones.
    apart = lengths[:, None] + lengths - 2 * products
    window = 0.5 * np.median(apart) + 1e-3 * lengths.max() + 1e-6

    # A mode is a weighted mean of the points, so it can be shifted with their products alone.
    weights = np.eye(len(points), dtype=points.dtype)
    for _ in range(_ROUNDS):
        towards = weights @ products
        distance = (towards * weights).sum(axis=1)[:, None] + lengths - 2 * towards
        inside = distance <= np.maximum(window, distance.min(axis=1, keepdims=True))
        weights = (inside / inside.sum(axis=1, keepdims=True)).astype(points.dtype)
    modes = weights @ products @ weights.T
    together = np.diag(modes)[:, None] + np.diag(modes) - 2 * modes <= window / 4
    return together[together.sum(axis=1).argmax()]
