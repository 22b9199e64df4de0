"""From a photo's pixels to its Layout."""

import cv2
import numpy as np

from app.vision.analysis import Analysis
from app.vision.arrays import Bytes
from app.vision.classes import Surface
from app.vision.layout import Layout
from app.vision.methods import run_method
from app.vision.resampling import Size

_MERE_GUESS = 0.1  # a horizon this uncertain is no better than the middle row


def infer(analysis: Analysis, photo_size: Size, method: str, seed: int, beta: float) -> Layout:
    answers, segmentations = run_method(analysis, method, seed, beta)
    analysis.watch.lap("classifiers")
    scene = analysis.scene
    surfaces = analysis.to_pixels(answers)
    shows_scene = shows_a_scene(scene.rgb)
    if not shows_scene:
        surfaces[Surface.OTHER_SUPPORT] += surfaces[Surface.GROUND]
        surfaces[Surface.GROUND] = 0
    analysis.watch.lap("maps")
    has_horizon = shows_scene and scene.horizon and scene.horizon.spread < _MERE_GUESS
    return Layout(
        surfaces,
        photo_size,
        horizon=scene.horizon if has_horizon else None,
        shows_scene=shows_scene,
        superpixels=scene.superpixels.index,
        segmentations=segmentations,
        scene_prior=scene.prior.surfaces if scene.prior else None,
    )


def shows_a_scene(rgb: Bytes) -> bool:
    """False for a blank frame, a covered lens or noise, where classifiers would guess ground from position alone.

    A scene has detail at a middling scale: more than a smooth glow has, and more than pixel noise leaves there.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)

    def detail(image: np.ndarray, share: float) -> float:
        return float(np.quantile(np.abs(cv2.Laplacian(image, cv2.CV_32F)[1:-1, 1:-1]), share))

    coarse = cv2.resize(grey, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    if min(coarse.shape) < 3:
        return False
    medium = cv2.resize(grey, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
    return detail(coarse, 0.98) > 5 and detail(coarse, 0.98) > 0.72 * detail(medium, 0.98)
