"""The horizon, from vanishing points and a prior, in centred coordinates.

The paper averages the heights of the vanishing points near the centre, weighted by inverse
variance (section 4.4). This is the same estimate made robust: each point may also be a stray,
the vertical one gives the tilt, and the prior decides between points that disagree.
"""

import itertools
import math

import numpy as np

from surface_layout.core.arrays import Floats, kernel
from surface_layout.core.horizon import Horizon
from surface_layout.geometry.vanishing import VanishingPoints

_USUAL_LENS = 1.1, 0.45  # the focal length squared, and its relative error
_SLOPE_SPREAD = 0.03
_OFFSETS = np.linspace(-4, 4, 161)  # in spreads of the prior
_SLOPES = np.linspace(-1, 1, 21)


def find_zenith(points: VanishingPoints) -> int | None:
    """The best supported point that is far above or below the centre."""
    x, y, w = np.abs(points.point).T
    upright = (y > 1.0 * w) & (x < 0.35 * y)
    return int(np.argmax(points.membership.sum(axis=0) * upright)) if upright.any() else None


def estimate_horizon(points: VanishingPoints, prior: Horizon | None = None) -> Horizon | None:
    """The likeliest horizon; None if there is no prior and no vanishing point speaks of its height."""
    members = points.membership.sum(axis=0)
    level = np.abs(points.point[:, 1]) < 0.75 * np.hypot(points.point[:, 0], points.point[:, 2])
    # Chance alignments gather a few lines, so trust grows with the number of members.
    trust = np.minimum(members / 8, 6.0) ** 2
    if prior:
        # A prior that has seen the photo rules out strays. The points need not outvote each other
        # then, and are averaged with the slack that a lens's distortion calls for.
        trust *= np.minimum(members / 60, 1.0)
        slack, tails, lens = (4.0, 0.02), 4, _lens_of(points.position[level & (members >= 20)])
    elif (level & (np.abs(points.position[:, 0]) < 4)).any():
        prior, slack, tails, lens = Horizon(0.0, 0.0, 0.15), (2.0, 0.005), 2, _USUAL_LENS
    else:
        return None
    offsets = prior.offset + prior.spread * _OFFSETS
    slopes = prior.slope + 3 * _SLOPE_SPREAD * _SLOPES
    score = _log_student(_OFFSETS, 4)[:, None] - 0.5 * (3 * _SLOPES) ** 2

    zenith = find_zenith(points)
    if zenith is not None and members[zenith] >= 6:
        x, y, w = points.point[zenith]
        covariance = points.covariance[zenith]
        tilt_spread = math.sqrt(covariance[0, 0] / y**2 + 0.004**2)
        slopes = -x / y + 3 * tilt_spread * _SLOPES
        # The horizon lies at -f² / (the zenith's y), for the focal length f.
        focal_squared, doubt = lens
        pitch = -focal_squared * w / y
        pitch_spread = math.sqrt(covariance[2, 2] / y**2 + (doubt * pitch) ** 2 + 0.02**2)
        score = score + _log_student((offsets - pitch) / pitch_spread, tails)[:, None]

    _add_votes(score, offsets, slopes, points.point[level], points.covariance[level], trust[level], slack)
    weight = np.exp(score - score.max())
    by_offset = weight.sum(axis=1)
    median = int(np.searchsorted(np.cumsum(by_offset), by_offset.sum() / 2))
    spread = math.sqrt(np.average((offsets - offsets[median]) ** 2, weights=by_offset))
    return Horizon(float(offsets[median]), float(np.average(slopes, weights=weight[median])), spread)


def _log_student(errors: Floats, degrees: int) -> Floats:
    """A density with heavy tails, up to a constant."""
    return -(degrees + 1) / 2 * np.log1p(errors**2 / degrees)


def _lens_of(strong_points: Floats) -> tuple[float, float]:
    """Two walls at a right angle give the focal length."""
    for first, second in itertools.combinations(strong_points, 2):
        if 0.4 < -(first @ second) < 2.5 and max(abs(first[0]), abs(second[0])) < 5:
            return -float(first @ second), 0.12
    return _USUAL_LENS


@kernel
def _add_votes(
    score: Floats,
    offsets: Floats,
    slopes: Floats,
    points: Floats,
    covariance: Floats,
    trust: Floats,
    slack: tuple[float, float],
) -> None:
    for i, offset in enumerate(offsets):
        for j, slope in enumerate(slopes):
            votes = 1.0
            for k in range(len(points)):
                c = covariance[k]
                miss = slope * points[k, 0] - points[k, 1] + offset * points[k, 2]
                variance = slope * slope * c[0, 0] + c[1, 1] + offset * offset * c[2, 2]
                variance += 2 * (slope * offset * c[0, 2] - slope * c[0, 1] - offset * c[1, 2])
                variance = slack[0] * variance + slack[1] ** 2  # the lines' errors are not independent
                closeness = 1 / (1 + miss * miss / (4 * variance))
                votes *= 1 + trust[k] * 0.1 / math.sqrt(variance) * closeness**3
            score[i, j] += math.log(votes)
