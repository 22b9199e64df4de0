"""What an index keeps of one photo: a descriptor and coarse maps, and no pixels."""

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
    maps = (values.round().clip(0, 255) for values in (255 * _coarse(layout.surfaces), cue_maps(working)))
    return np.array([(source, gist.describe(working), *maps)], ENTRY)


def cue_maps(rgb: Bytes, side: int = GRID) -> Floats:
    """As in an entry. However many cells there are, each is the mean over an area as large as an entry's."""
    colours, responses = rgb.transpose(2, 0, 1).astype(np.float32), np.abs(filter_responses(rgb))
    return np.concatenate([_coarse(colours, side), _RESPONSE_GAIN * np.sqrt(_coarse(responses, side))])


def average(entries: np.ndarray) -> Prior:
    surfaces = entries["surfaces"].mean(axis=0, dtype=np.float32) + np.float32(1e-3)
    cues = entries["cues"].astype(np.float32)
    cues[:, 3:] = (cues[:, 3:] / _RESPONSE_GAIN) ** 2
    return Prior(surfaces / surfaces.sum(axis=0), cues.mean(axis=0))


def _coarse(planes: Floats, side: int = GRID) -> Floats:
    def windows(length: int) -> Floats:
        """(side, length): the share of each pixel in each cell's mean."""
        middles, edges = (np.arange(side)[:, None] + 0.5) / side, np.arange(length + 1) / length
        covered = np.diff(edges.clip(middles - 0.5 / GRID, middles + 0.5 / GRID))
        return np.asarray(covered / covered.sum(axis=1, keepdims=True), np.float32)

    return windows(planes.shape[1]) @ planes @ windows(planes.shape[2]).T
