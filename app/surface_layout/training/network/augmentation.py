"""Random views of a labelled photo: what another camera, mount or light would have recorded."""

from dataclasses import dataclass

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.resampling import Size, resize, resize_labels, size_of, size_within
from surface_layout.geometry.horizon import estimate_horizon
from surface_layout.geometry.lines import find_lines
from surface_layout.geometry.vanishing import find_vanishing_points
from surface_layout.models.network.transformer import DETAIL, SCORE_STRIDE
from surface_layout.training.data import codes
from surface_layout.training.data.datasets import Example
from surface_layout.training.data.facing import label_facing

_SURE_HORIZON = 0.025


@dataclass(frozen=True)
class Source:
    """A training photo as kept in memory."""

    rgb: Bytes
    labels: Bytes
    horizon: Floats | None  # (2, 3): two points on it, homogeneous, in centred coordinates


@dataclass(frozen=True)
class View:
    rgb: Bytes  # DETAIL pixels per token
    labels: Bytes  # one per class score
    below_horizon: Floats  # one per token; NaN where the horizon is not known


def prepare(example: Example) -> Source:
    """Load a photo, and fill in facing and horizon from vanishing points where its labels lack them."""
    photo, labels = example.load()
    rgb = resize(photo.rgb, size_within(size_of(photo.rgb), 448))
    labels = label_facing(photo.rgb, resize_labels(labels, size_of(rgb)))
    width, height = photo.size
    x = np.array([-0.5, 0.5]) * width / max(photo.size)
    if example.horizon:
        y = (np.array(example.horizon) - height / 2) / max(photo.size)
    else:
        found = estimate_horizon(find_vanishing_points(find_lines(photo.rgb)))
        if found is None or found.spread > _SURE_HORIZON:
            return Source(rgb, labels, None)
        y = np.asarray(found.at(x))
    return Source(rgb, labels, np.column_stack([x, y, np.ones(2)]))


def random_view(source: Source, grid: Size, rng: np.random.Generator) -> View:
    mirrored = rng.random() < 0.5
    to_source = _random_viewpoint(size_of(source.rgb), grid, rng) @ np.diag([-1.0 if mirrored else 1.0, 1, 1])

    def warp(image: Bytes, pixels_per_token: int, method: int, border: int) -> Bytes:
        size = grid[0] * pixels_per_token, grid[1] * pixels_per_token
        matrix = np.linalg.inv(_to_centred(size_of(image))) @ to_source @ _to_centred(size)
        return np.asarray(cv2.warpPerspective(image, matrix, size, None, method | cv2.WARP_INVERSE_MAP, border))

    rgb = warp(source.rgb, DETAIL, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
    labels = warp(source.labels, DETAIL // SCORE_STRIDE, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    below = np.full(grid[::-1], np.nan, np.float32)
    if source.horizon is not None:
        a, b, c = np.cross(*source.horizon) @ to_source @ _to_centred(grid)
        rows, columns = np.indices(grid[::-1])
        below = ((a * columns + b * rows + c) / b / max(grid)).astype(np.float32)
    return View(_random_look(rgb, rng), codes.MIRRORED[labels] if mirrored else labels, below)


def _to_centred(size: Size) -> Floats:
    side = max(size)
    return np.array([[1, 0, (1 - size[0]) / 2], [0, 1, (1 - size[1]) / 2], [0, 0, side]]) / side


def _random_viewpoint(size: Size, grid: Size, rng: np.random.Generator) -> Floats:
    """A homography from the view's centred coordinates to the source's: crop, roll and pitch."""
    source, view = np.array(size) / max(size), np.array(grid) / max(grid)
    view_scale = np.array([1.0, np.exp(rng.normal(0, 0.08))])
    zoom = rng.uniform(0.5, 0.8) if rng.random() < 0.2 else rng.uniform(0.8, 1.05)
    view_scale *= zoom * np.min(source / (view * view_scale))
    shift = np.abs(source - view * view_scale) / 2 * rng.uniform(-1, 1, 2)
    crop = np.array([[view_scale[0], 0, shift[0]], [0, view_scale[1], shift[1]], [0, 0, 1]])
    roll, keystone = (rng.normal(0, 0.07), rng.normal(0, 0.15)) if rng.random() < 0.5 else (0.0, 0.0)
    cos, sin = np.cos(roll), np.sin(roll)
    return np.asarray(crop @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, keystone, 1]]))


def _random_look(rgb: Bytes, rng: np.random.Generator) -> Bytes:
    pixels = rgb.astype(np.float32) / 255
    if rng.random() < 0.7:
        saturation = 0.0 if rng.random() < 0.15 else rng.uniform(0.6, 1.3)
        mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
        gain = np.exp(rng.uniform(-0.55, 0.25) + rng.normal(0, 0.05 if saturation else 0, (3, 1)))
        pixels = np.asarray(cv2.transform(pixels, gain * mixing)).clip(0, 1) ** float(np.exp(rng.normal(0, 0.2)))
    if rng.random() < 0.15:
        streak = np.zeros((7, 7), np.float32)
        dx, dy = (int(step) for step in rng.integers(-3, 4, 2))
        cv2.line(streak, (3 - dx, 3 - dy), (3 + dx, 3 + dy), (1.0,))
        pixels = np.asarray(cv2.filter2D(pixels, -1, streak / streak.sum()))
    if rng.random() < 0.1:
        pixels = pixels + rng.uniform(0, 0.04) * rng.standard_normal(pixels.shape, np.float32)
    rgb = (pixels.clip(0, 1) * 255 + 0.5).astype(np.uint8)
    if rng.random() < 0.15:
        jpeg = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))])[1]
        rgb = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return rgb
