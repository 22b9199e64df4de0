"""What a network says about a photo. Every network names its outputs alike."""

from dataclasses import dataclass

import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.horizon import Horizon


@dataclass(frozen=True)
class NetworkOutput:
    """Each map covers the whole photo, at a size of its own. They mean what Layout's do."""

    surfaces: Floats
    horizon: Horizon
    terrain: Floats | None  # a network has this and the next only if its training labels had them
    furniture: Floats | None

    @classmethod
    def of(cls, outputs: dict[str, Floats], extent: tuple[float, float]) -> NetworkOutput:
        """`extent` is the centred coordinates of the photo's bottom right corner."""
        maps = {name: _softmax(outputs[name][0]) for name in outputs.keys() & {"scores", "terrain", "furniture"}}
        furniture = maps["furniture"][0] if "furniture" in maps else None
        return cls(maps["scores"], _fit_horizon(outputs["below_horizon"][0], extent), maps.get("terrain"), furniture)


def _softmax(scores: Floats) -> Floats:
    # The floor keeps products of probabilities out of the subnormal range, where arithmetic is slow.
    weights = scores - scores.max(axis=0)
    np.exp(np.maximum(weights, -40, out=weights), out=weights)
    weights *= 1 / weights.sum(axis=0)
    return weights


def _fit_horizon(below: Floats, extent: tuple[float, float]) -> Horizon:
    """Each token says how far below the horizon it lies, and the logarithm of its likely error."""
    rows, columns = below.shape[1:]
    x = ((np.arange(columns) + 0.5) / columns * 2 - 1) * extent[0]
    y = ((np.arange(rows)[:, None] + 0.5) / rows * 2 - 1) * extent[1] - below[0]
    weights = np.exp(-2.0 * below[1], dtype=np.float64)
    # Weighted least squares, written out: np.polyfit would take a twentieth of a frame's time.
    total = weights.sum()
    mean_x, mean_y = (weights * x).sum() / total, (weights * y).sum() / total
    slope = (weights * (x - mean_x) * y).sum() / (weights * (x - mean_x) ** 2).sum()
    offset = mean_y - slope * mean_x
    # The tokens err together, so their number hardly shrinks the error. The factors are from held-out
    # photos, where the slope was mostly noise: real cameras roll less than the training views do.
    return Horizon(float(offset), 0.4 * float(slope), 0.7 * float(total / weights.size) ** -0.5 + 0.005)
