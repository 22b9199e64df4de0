"""What an index keeps of one photo: a descriptor and coarse maps, and no pixels."""

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import Surface
from surface_layout.core.layout import Layout
from surface_layout.core.resampling import resize
from surface_layout.models.prior import Prior
from surface_layout.models.segments.cues.texture import FILTER_COUNT, filter_responses
from surface_layout.models.segments.similar_scenes import gist

GRID = 8
ENTRY = np.dtype(
    [
        ("source", "<u8"),  # from the file's SHA-256, so that a photo is indexed once
        ("descriptor", "u1", (gist.LENGTH,)),
        ("surfaces", "u1", (len(Surface), GRID, GRID)),  # 255 is 1.0
        ("cues", "u1", (3 + FILTER_COUNT, GRID, GRID)),  # R, G, B; then 40 √(mean absolute response)
    ]
)
_RESPONSE_GAIN = 40


def make_entry(source: int, rgb: Bytes, layout: Layout) -> np.ndarray:
    """An array of one ENTRY."""
    working = resize(rgb, (layout.surfaces.shape[2], layout.surfaces.shape[1]))
    responses = np.abs(filter_responses(working))
    colours = _coarse(working.transpose(2, 0, 1).astype(np.float32))
    cues = np.concatenate([colours, _RESPONSE_GAIN * np.sqrt(_coarse(responses))])
    maps = (values.round().clip(0, 255) for values in (255 * _coarse(layout.surfaces), cues))
    return np.array([(source, gist.describe(working), *maps)], ENTRY)


def average(entries: np.ndarray) -> Prior:
    surfaces = entries["surfaces"].mean(axis=0, dtype=np.float32) + np.float32(1e-3)
    cues = entries["cues"].astype(np.float32)
    cues[:, 3:] = (cues[:, 3:] / _RESPONSE_GAIN) ** 2
    return Prior(surfaces / surfaces.sum(axis=0), cues.mean(axis=0))


def _coarse(planes: Floats) -> Floats:
    return np.array([cv2.resize(plane, (GRID, GRID), interpolation=cv2.INTER_AREA) for plane in planes], np.float32)
