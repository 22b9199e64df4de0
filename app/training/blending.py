"""The exponents that join Eq. 1 with the network and make confidences mean what they say."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from app.training import codes, targets
from app.training.jobs import Arrays
from app.training.samples import Seen
from app.vision.arrays import Floats
from app.vision.classes import ROWS
from app.vision.manifest import Blend
from app.vision.segments import Segments


def sample_pixels(seen: Seen, wanted: int) -> Arrays:
    analysis = seen.analysis
    answers = analysis.marginalise(Segments.unique(analysis.segmentations(0)))
    chosen = seen.rng.integers(seen.labels.size, size=min(wanted, 5000))
    own = np.log(answers.clip(1e-6))[:, analysis.scene.superpixels.index.ravel()[chosen]]
    network = analysis.scene.network
    other = network.answers.reshape(len(own), -1)[:, chosen] if network else np.zeros_like(own)
    views = np.stack([own.T, other.T], axis=2).astype(np.float32)
    return {"views": views, "code": seen.labels.ravel()[chosen], "weight": np.full(len(chosen), 1 / len(chosen))}


def fit_blend(samples: Arrays) -> dict[str, Blend]:
    """For each question, the exponents under which held-out pixels are likeliest."""
    has_network = bool(samples["views"][..., 1].any())
    start = np.array([0.3, 0.7] if has_network else [1.0, 0.0])
    blend = {}
    for question, rows in ROWS.items():
        truth = targets.answer_shares(np.eye(codes.COUNT)[samples["code"]], question).T * samples["weight"][:, None]
        asked = truth.any(axis=1)
        own, network = _fit(samples["views"][asked, rows], truth[asked], start) if asked.any() else start
        blend[question] = Blend(segments=round(own, 3), network=round(network, 3))
    return blend


def _fit(views: Floats, truth: Floats, start: Floats) -> Floats:
    def loss(exponents: Floats) -> float:
        # The pull towards the start matters only when a handful of easy photos would call for certainty.
        surprise = -(truth * log_softmax(views @ exponents, axis=1)).sum() / truth.sum()
        return float(surprise + 0.002 * ((exponents - start) ** 2).sum())

    return np.asarray(minimize(loss, start, method="L-BFGS-B", bounds=[(0.0, 2.0)] * 2).x)
