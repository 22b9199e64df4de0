"""The exponents that join Eq. 1 with the network or similar scenes, and make confidences mean what they say."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from surface_layout.core.arrays import Floats
from surface_layout.core.classes import ROWS
from surface_layout.models.manifest import Blend
from surface_layout.models.segments.analysis import logarithm
from surface_layout.models.segments.methods import run_method
from surface_layout.training.data import codes
from surface_layout.training.jobs import Arrays
from surface_layout.training.trees import targets
from surface_layout.training.trees.samples import LabelledPhoto


def sample_pixels(labelled: LabelledPhoto, wanted: int) -> Arrays:
    analysis = labelled.analysis
    likelihoods, network = run_method(analysis, "multiple", 0), analysis.measured.network_answers
    chosen = labelled.rng.integers(labelled.labels.size, size=min(wanted, 5000))
    superpixel = analysis.measured.superpixels.index.ravel()[chosen]
    views = np.zeros(
        (len(chosen), len(likelihoods.answers), len(Blend.model_fields)), np.float32
    )  # in the order of Blend's fields
    views[..., 0] = logarithm(likelihoods.answers).T[superpixel]
    if network is not None and likelihoods.uncorrected is not None:
        views[..., 1] = network.reshape(len(likelihoods.answers), -1).T[chosen]
        views[..., 2] = logarithm(likelihoods.uncorrected).T[superpixel]
    views[..., 3] = analysis.scene_evidence().T[superpixel]
    return {"views": views, "code": labelled.labels.ravel()[chosen], "weight": np.full(len(chosen), 1 / len(chosen))}


def fit_blend(samples: Arrays) -> dict[str, Blend]:
    """For each question, the exponents under which held-out pixels are likeliest."""
    has_network = bool(samples["views"][..., 1].any())
    start = np.array([0.6, 0.8, -0.4, 0.0] if has_network else [1.0, 0.0, 0.0, 0.0])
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

    return np.asarray(
        minimize(loss, start, method="L-BFGS-B", bounds=[(0.0, 2.0), (0.0, 2.0), (-2.0, 0.0), (0.0, 2.0)]).x
    )
