"""A second terrain for a view. Most photos show one, and a network would tell it by the scene, not by its look."""

from collections.abc import Callable

import cv2
import numpy as np

from surface_layout.core.arrays import Bools, Bytes
from surface_layout.core.resampling import resize, size_of
from surface_layout.core.terrain import TERRAINS, Terrain
from surface_layout.training.network.lighting import mix
from surface_layout.training.network.samples import Sample

# No floor: indoors, a change of texture along a straight line is mostly the foot of a wall, and must stay one.
_CHANCES: dict[Terrain, float] = {"road": 0.1, "pavement": 0.3, "grass": 0.45, "unpaved": 0.15}
_OUTDOOR = [TERRAINS.index(name) for name in _CHANCES]
_TRIES = 20


def with_verge(rgb: Bytes, kinds: Bytes, draw: Callable[[], Sample], rng: np.random.Generator) -> tuple[Bytes, Bytes]:
    """A wedge of the outdoor ground is covered with a terrain from another photo. It gives `rgb` and `kinds` anew."""
    terrain = rng.choice(_OUTDOOR, p=list(_CHANCES.values()))
    wedge = _wedge(kinds[..., _OUTDOOR].max(axis=2) > 127, rng)
    if wedge.mean() < 0.01:
        return rgb, kinds
    swatches = (_swatch(draw(), int(terrain)) for _ in range(_TRIES))
    swatch = next((one for one in swatches if one is not None), None)
    if swatch is None:
        return rgb, kinds
    scales = np.exp(rng.uniform(-0.4, 0.6)) * np.array([1, rng.uniform(0.5, 1)])
    place = np.column_stack([np.diag(scales), rng.uniform(0, 200, 2)])
    tiled = cv2.warpAffine(swatch, place, size_of(rgb), borderMode=cv2.BORDER_REFLECT)
    # It lies in this photo's light and shadows, or its brightness alone would give it away.
    light = resize(rgb, size_of(kinds)).mean(axis=2, dtype=np.float32) * rng.uniform(0.4, 1.3) / (swatch.mean() + 1)
    light = cv2.resize(cv2.blur(light, (3, 3)).clip(0, 1.4), size_of(rgb))
    colours = cv2.convertScaleAbs(tiled * light[..., None])
    covered = np.uint8(255) * (np.arange(kinds.shape[2]) == terrain)
    return mix(rgb, np.asarray(colours), wedge.astype(np.float32)), np.where(wedge[..., None], covered, kinds)


def _swatch(donor: Sample, terrain: int) -> Bytes | None:
    """The largest square of nothing but this terrain, if it is large enough to show a texture."""
    likely = donor.kinds[::2, ::2] > 200
    if not likely[..., terrain].any():
        return None
    is_sure = np.pad(likely[..., terrain] & (likely.sum(axis=2) == 1), 1)  # a partial label allows several
    _, reach, _, centre = cv2.minMaxLoc(cv2.distanceTransform(is_sure.view(np.uint8), cv2.DIST_C, 3))
    if reach < 4:
        return None
    (left, top), (right, bottom) = (
        ((np.array(centre) - 1 + side * (reach - 1)) * len(donor.rgb) / len(likely)).astype(int) for side in (-1, 1)
    )
    return donor.rgb[top:bottom, left:right]


def _wedge(ground: Bools, rng: np.random.Generator) -> Bools:
    """The ground between two lines that run to one vanishing point."""
    rows, columns = ground.shape
    y, x = np.indices(ground.shape)
    depth = y - np.argmax(ground.mean(axis=1) > 0.05) + rows * rng.uniform(0.02, 0.1)
    across = (x - columns * rng.uniform(0.1, 0.9)) / np.maximum(depth, 1e-3)
    beyond = rng.choice([-1, 1]) * across - rng.uniform(0, 2)
    return np.asarray(ground & (beyond > 0) & (beyond < np.exp(rng.uniform(0, 4))))
