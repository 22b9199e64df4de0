"""The exponents that join Eq. 1 with the network and make confidences mean what they say."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from app.training import codes, targets
from app.training.jobs import Arrays
from app.training.samples import Seen
from app.vision.analysis import logarithm
from app.vision.arrays import Floats
from app.vision.classes import ROWS
from app.vision.manifest import Blend
from app.vision.methods import run_method


def sample_pixels(seen: Seen, wanted: int) -> Arrays:
    analysis = seen.analysis
    verdict, network = run_method(analysis, "multiple", 0), analysis.scene.network
    chosen = seen.rng.integers(seen.labels.size, size=min(wanted, 5000))
    superpixel = analysis.scene.superpixels.index.ravel()[chosen]
    views = np.zeros((len(chosen), len(verdict.answers), 3), np.float32)  # in the order of Blend's fields
    views[..., 0] = logarithm(verdict.answers).T[superpixel]
    if network and verdict.uncorrected is not None:
        views[..., 1] = network.answers.reshape(len(verdict.answers), -1).T[chosen]
        views[..., 2] = logarithm(verdict.uncorrected).T[superpixel]
    return {"views": views, "code": seen.labels.ravel()[chosen], "weight": np.full(len(chosen), 1 / len(chosen))}


def fit_blend(samples: Arrays) -> dict[str, Blend]:
    """For each question, the exponents under which held-out pixels are likeliest."""
    has_network = bool(samples["views"][..., 1].any())
    start = np.array([0.6, 0.8, -0.4] if has_network else [1.0, 0.0, 0.0])
    blend = {}
    for question, rows in ROWS.items():
        truth = targets.answer_shares(np.eye(codes.COUNT)[samples["code"]], question).T * samples["weight"][:, None]
        asked = truth.any(axis=1)
        exponents = _fit(samples["views"][asked, rows], truth[asked], start) if asked.any() else start
        blend[question] = Blend(**dict(zip(Blend.model_fields, exponents.round(3).tolist(), strict=True)))
    return blend


def _fit(views: Floats, truth: Floats, start: Floats) -> Floats:
    def loss(exponents: Floats) -> float:
        # The pull towards the start matters only when a handful of easy photos would call for certainty.
        surprise = -(truth * log_softmax(views @ exponents, axis=1)).sum() / truth.sum()
        return float(surprise + 0.002 * ((exponents - start) ** 2).sum())

    return np.asarray(minimize(loss, start, method="L-BFGS-B", bounds=[(0.0, 2.0), (0.0, 2.0), (-2.0, 0.0)]).x)
