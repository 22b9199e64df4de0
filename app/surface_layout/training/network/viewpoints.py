"""Random cameras. Each says, for every point of a view, where in the photo it looks, in centred coordinates."""

from dataclasses import dataclass

import numpy as np

from surface_layout.core.arrays import Bools, Floats
from surface_layout.core.resampling import Size


@dataclass(frozen=True)
class Viewpoint:
    x: Floats  # (h, w)
    y: Floats
    below_horizon: Floats  # (h, w), in the view's own coordinates; NaN where that is not known
    mirrored: bool


def random_viewpoint(ground: Bools, horizon: Floats, size: Size, rng: np.random.Generator, plain: bool) -> Viewpoint:
    """`ground` covers the photo, and `horizon` is two points in it. The result has `size`. A plain one only crops."""
    side, mirrored = max(size), bool(rng.random() < 0.5)
    x, y = np.meshgrid(*((np.arange(count, dtype=np.float32) + (1 - count) / 2) / side for count in size))
    if not plain and rng.random() < 0.25:  # the barrel distortion of a wide lens; the corners stay where they are
        bend, radius = rng.uniform(0.2, 1.2), x * x + y * y
        stretch = (1 + bend * radius) / (1 + bend * radius.max())
        x, y = x * stretch, y * stretch

    extent = np.array(ground.shape[::-1]) / max(ground.shape)
    kinds, chances = ["whole", "part", "bottom", "close", "low"], [0.5, 0.13, 0.13, 0.06, 0.18]
    kind = "whole" if plain else rng.choice(kinds, p=chances)
    floor_top = _top_of_floor(ground, rng) if kind == "low" else None
    zoom = {"whole": (0.8, 1.05), "part": (0.5, 0.8), "bottom": (0.4, 0.75), "close": (0.15, 0.4), "low": (0.55, 1.0)}
    scale = np.array([1.0, np.exp(rng.normal(0, 0.08))])
    view = np.array(size) / side
    scale *= rng.uniform(*zoom[kind]) * np.min(extent / (view * scale))
    slack = np.abs(extent - view * scale) / 2
    shift = slack * rng.uniform(-1, 1, 2)
    depth = view[1] * scale[1] * rng.uniform(0.15, 0.65)  # of the floor, in a low view
    if floor_top is not None:
        shift[1] = max(floor_top + depth - view[1] * scale[1] / 2, -slack[1])
    elif kind in ("bottom", "low"):
        shift[1] = slack[1]

    roll, keystone = (rng.normal(0, 0.07), rng.normal(0, 0.15)) if not plain and rng.random() < 0.5 else (0.0, 0.0)
    cos, sin = np.cos(roll), np.sin(roll)
    crop = np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]], [0, 0, 1]])
    homography = crop @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, keystone, 1]]) @ np.diag([1 - 2 * mirrored, 1, 1])
    a, b, c = (np.cross(*horizon) @ homography).tolist()
    below = (a * x + c) / b + y
    u, v, w = (row[0] * x + row[1] * y + row[2] for row in homography.tolist())
    x, y = u / w, v / w
    if floor_top is not None:
        x, y = _lower_camera(x, y, floor_top, 0.47 * extent[1], rng)
    if floor_top is not None or kind == "close":
        below = np.full_like(below, np.nan)
    return Viewpoint(x, y, below, mirrored)


def _top_of_floor(ground: Bools, rng: np.random.Generator) -> float | None:
    """The height below which the photo is mostly ground, if enough of it is."""
    rows = len(ground)
    share_below = np.cumsum(ground[::-1].mean(axis=1)) / np.arange(1, rows + 1)
    depth = np.flatnonzero(share_below > rng.uniform(0.45, 0.95))
    if not len(depth) or depth[-1] < 0.1 * rows:
        return None
    return float((rows / 2 - min(depth[-1], 0.6 * rows)) / max(ground.shape))


def _lower_camera(x: Floats, y: Floats, top: float, bottom: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """From near the floor, far floor shrinks to a sliver and near floor is magnified: a homography of that part."""
    depth, most = max(float(y.max()) - top, 1e-3), rng.uniform(1.5, 5)
    band = float(min(bottom - top, depth) * rng.uniform(0.5, 1))
    shrink = 1 / (1 + np.maximum(y - top, 0) * ((most - 1) / depth))
    centre = float(x.mean() + rng.normal(0, 0.08))
    return centre + (x - centre) * shrink, np.minimum(y, top) + (1 - shrink) * (band / (1 - 1 / most))
