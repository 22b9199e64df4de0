"""The focal length, from vanishing points whose directions are at right angles, in centred coordinates."""

import numpy as np

from surface_layout.geometry.vanishing import VanishingPoints

USUAL = 1.05
_LOG_SPREAD = 0.3  # of lenses around the usual one
_CANDIDATES = USUAL * np.exp(np.linspace(-0.7, 1.2, 39))
_SLACK = 0.04  # radians: lenses distort, photos are cropped, and builders err


def estimate_focal_length(points: VanishingPoints) -> float:
    """Each pair of points may or may not be a right angle. With no such pair, the answer is near USUAL."""
    members = points.membership.sum(axis=0)
    first, second = np.triu_indices(len(points), 1)
    rays = points.point * np.column_stack([np.ones((len(_CANDIDATES), 2)), _CANDIDATES])[:, None]
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    cosine = (rays[:, first] * rays[:, second]).sum(axis=2)
    errors = np.trace(points.covariance, axis1=1, axis2=2)
    variance = _SLACK**2 + 4 * (errors[first] + errors[second])
    # Chance alignments gather a few lines, so trust grows with the members of the weaker point.
    trust = np.minimum(np.minimum(members[first], members[second]) / 20, 1.5) ** 3
    support = (1 + 3 * trust * np.exp(-0.5 * cosine**2 / variance) / np.sqrt(variance)).prod(axis=1)
    logs = np.log(_CANDIDATES / USUAL)
    prior = (1 + (logs / _LOG_SPREAD) ** 2 / 4) ** -2.5
    return float(USUAL * np.exp(np.average(logs, weights=prior * support)))
