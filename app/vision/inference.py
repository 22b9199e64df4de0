"""From a photo's pixels to its Layout."""

import cv2
import numpy as np

from app.vision.analysis import Analysis
from app.vision.arrays import Bytes
from app.vision.classes import Surface
from app.vision.layout import Layout
from app.vision.methods import run_method
from app.vision.model import Model
from app.vision.resampling import Size, size_of, size_with_area
from app.vision.stopwatch import Stopwatch

_MERE_GUESS = 0.1  # a horizon this uncertain is no better than the middle row


def infer(
    photo: Bytes, photo_size: Size, model: Model, method: str, seed: int, beta: float, watch: Stopwatch
) -> Layout:
    analysis = Analysis.of(photo, model, watch)
    verdict = run_method(analysis, method, seed, beta)
    scene = analysis.scene
    surfaces = analysis.to_pixels(verdict)
    shows_scene = shows_a_scene(photo if photo.size < scene.rgb.size else scene.rgb)
    if not shows_scene:
        surfaces[Surface.OTHER_SUPPORT] += surfaces[Surface.GROUND]
        surfaces[Surface.GROUND] = 0
    watch.lap("maps")
    has_horizon = shows_scene and scene.horizon and scene.horizon.spread < _MERE_GUESS
    return Layout(
        surfaces,
        photo_size,
        horizon=scene.horizon if has_horizon else None,
        shows_scene=shows_scene,
        superpixels=scene.superpixels.index,
        segmentations=verdict.segmentations,
        scene_prior=scene.prior.surfaces if scene.prior else None,
    )


def shows_a_scene(rgb: Bytes) -> bool:
    """False for a blank frame, a covered lens or noise, where classifiers would guess ground from position alone.

    A scene has more detail than a smooth glow, and more contrast between large areas than noise.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    cells = min(75, grey.size / 64)  # each must average many pixels, even in a tiny photo
    columns, rows = size_with_area(size_of(rgb), cells, shortest=2)
    fine = cv2.resize(grey, (4 * columns, 4 * rows), interpolation=cv2.INTER_AREA).astype(np.float32)
    coarse = fine.reshape(rows, 4, columns, 4).mean(axis=(1, 3))
    detail = np.quantile(np.abs(cv2.Laplacian(fine, cv2.CV_32F)), 0.98)
    # Averaging 16 cells of noise leaves a quarter of its deviation.
    return bool(detail > 10 and coarse.std() > 0.4 * fine.std())
