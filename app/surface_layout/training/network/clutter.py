"""Things on the ground that the data sets seldom show, and that a robot must not drive over."""

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import Surface
from surface_layout.core.resampling import Size, size_of
from surface_layout.training.network.samples import Sample

Layer = tuple[Bytes, Bytes]  # the colours and the opacity of something drawn over a whole view


def pasted_object(donor: Sample, foot: Floats, size: Size, rng: np.random.Generator) -> Layer | None:
    """A solid thing from another photo, standing at `foot`. None if that photo has no such thing."""
    shares = donor.surfaces[..., Surface.SOLID], donor.surfaces[..., Surface.CENTER]
    _, regions, boxes, _ = cv2.connectedComponentsWithStats(((shares[0] > 170) & (shares[1] < 85)).view(np.uint8))
    width, height, area = boxes[:, 2:].T
    compact = np.flatnonzero((area > 120) & (area < 0.15 * regions.size) & (area > 0.35 * width * height))
    if not len(compact):
        return None
    chosen = rng.choice(compact)
    left, top, width, height = boxes[chosen, :4].tolist()
    wanted = size[0] * (rng.uniform(0.25, 0.6) if rng.random() < 0.15 else np.exp(rng.uniform(-3.2, -1.4)))
    scale = wanted / max(width, height) * np.array([1, rng.uniform(0.45, 1.1)])
    place = np.column_stack([np.diag(scale), foot - scale * (left + width / 2, top + height)])
    opacity = cv2.warpAffine((regions == chosen).view(np.uint8) * np.uint8(255), place, size)
    place[:, :2] *= len(regions) / len(donor.rgb)
    return np.asarray(cv2.warpAffine(donor.rgb, place, size)), np.asarray(opacity)


def cable(through: Floats, size: Size, rng: np.random.Generator) -> Layer:
    """It curls, which a joint between tiles and a painted line do not."""
    steps = np.arange(60)
    bends = sum(rng.normal(0, 0.9) * np.sin(steps * rng.uniform(0.05, 0.3) + rng.uniform(0, 7)) for _ in range(3))
    heading = rng.normal(0, 0.6) + bends
    step = size[0] * rng.uniform(0.005, 0.016) * np.array([1, rng.uniform(0.2, 0.6)])
    points = np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]) * step, axis=0)
    opacity = np.zeros(size[::-1], np.uint8)
    curve = ((points - points[30] + through) * 16).astype(np.int32)
    cv2.polylines(opacity, [curve], False, (255,), int(rng.integers(1, 5)), cv2.LINE_AA, shift=4)
    colour = [np.full(3, rng.uniform(5, 60)), np.full(3, rng.uniform(190, 250)), rng.uniform(10, 240, 3)]
    plain = np.array(colour[rng.choice(3, p=[0.55, 0.25, 0.2])], np.uint8)
    return np.asarray(cv2.resize(plain[None, None], size_of(opacity), interpolation=cv2.INTER_NEAREST)), opacity


def panel(foot: Floats, size: Size, rng: np.random.Generator) -> Layer:
    """Something large and featureless that stands at `foot`: a carton, a dark coat. It must not pass for floor."""
    width, height = size[0] * np.exp(rng.uniform(-2.1, -0.3)), size[1] * rng.uniform(0.25, 1.0)
    corners = np.array([(-0.5, 0), (0.5, 0), (0.5, -0.5), (0.5, -1), (-0.5, -1), (-0.5, -0.5)])
    corners += rng.normal(0, rng.choice([0.01, 0.15]), corners.shape)
    opacity = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(opacity, [(foot + corners * (width, height)).astype(np.int32)], (255,), cv2.LINE_AA)
    return plain_paint(size, rng), opacity


def plain_paint(size: Size, rng: np.random.Generator) -> Bytes:
    """One colour, often black, lit a little unevenly."""
    colour = np.full(3, rng.uniform(3, 35)) if rng.random() < 0.4 else rng.uniform(40, 220) + rng.normal(0, 35, 3)
    patches = colour * (1 + rng.normal(0, rng.uniform(0, 0.1), (3, 3, 1)))
    return np.asarray(cv2.resize(patches.clip(0, 255).astype(np.uint8), size))
