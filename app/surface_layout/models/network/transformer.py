"""The network among the cues: a vision transformer, and a head that adds fine detail."""

from dataclasses import dataclass

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import to_answers
from surface_layout.core.hardware import Hardware
from surface_layout.core.horizon import Horizon
from surface_layout.core.resampling import Size, resize, size_of, size_with_area
from surface_layout.geometry.lines import half_extent
from surface_layout.models.network.session import Session

PATCH = 14  # pixels per token, as the backbone sees the photo
DETAIL = 16  # pixels per token, as the head's fine-detail branch sees it
SCORE_STRIDE = 2  # detail pixels per class score


@dataclass(frozen=True)
class NetworkOutput:
    answers: Floats  # (len(ANSWERS), h, w) over the whole photo: log probability of each, given its question
    horizon: Horizon

    def resized(self, size: Size) -> "NetworkOutput":
        """Logarithms are interpolated, not probabilities: that keeps edges sharp."""
        answers = np.empty((len(self.answers), size[1], size[0]), np.float32)
        for plane, resized in zip(self.answers, answers, strict=True):
            cv2.resize(plane, size, resized)
        return NetworkOutput(answers, self.horizon)


def to_input(rgb: Bytes, grid: Size, pixels_per_token: int) -> Floats:
    """(1, 3, h, w) with values 0 to 255; the network normalises them itself."""
    pixels = resize(rgb, (grid[0] * pixels_per_token, grid[1] * pixels_per_token))
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], dtype=np.float32)


class Transformer:
    def __init__(self, backbone: bytes, head: bytes, tokens: int, hardware: Hardware) -> None:
        self._backbone, self._head = Session(backbone, hardware), Session(head, hardware)
        self._tokens = tokens

    def __call__(self, rgb: Bytes) -> NetworkOutput:
        grid = size_with_area(size_of(rgb), self._tokens, shortest=4)
        detail = resize(rgb, (grid[0] * DETAIL, grid[1] * DETAIL))
        features = self._backbone(photo=to_input(detail, grid, PATCH))["features"]
        outputs = self._head(features=features, detail=to_input(detail, grid, DETAIL))
        scores, below = outputs["scores"], outputs["below_horizon"]
        weights = np.exp(np.maximum(scores[0] - scores[0].max(axis=0), -40))
        return NetworkOutput(np.log(to_answers(weights)), _fit_horizon(below[0], half_extent(rgb)))


def _fit_horizon(below: Floats, extent: tuple[float, float]) -> Horizon:
    """Each token says how far below the horizon it lies, and the logarithm of its likely error."""
    rows, columns = below.shape[1:]
    x, y = np.meshgrid(
        ((np.arange(columns) + 0.5) / columns * 2 - 1) * extent[0],
        ((np.arange(rows) + 0.5) / rows * 2 - 1) * extent[1],
    )
    error = np.exp(below[1].ravel().astype(np.float64))
    slope, offset = np.polyfit(x.ravel(), (y - below[0]).ravel(), 1, w=1 / error)
    # The tokens err together, so their number hardly shrinks the error. The factors are from held-out
    # photos, where the slope was mostly noise: real cameras roll less than the training views do.
    return Horizon(float(offset), 0.4 * float(slope), 0.7 * float(np.mean(error**-2) ** -0.5) + 0.005)
