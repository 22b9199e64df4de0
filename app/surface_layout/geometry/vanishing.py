"""Vanishing points by expectation maximisation (section 4.4), in centred coordinates."""

import math
from dataclasses import dataclass

import numpy as np

from surface_layout.core.arrays import Floats, kernel
from surface_layout.geometry.lines import Lines

MAX_POINTS = 6
MIN_LINES = 3  # the paper ignores a point with fewer expected members
_EM_ROUNDS = 5
_SEED_LINES = 120
_SEED_PAIRS = np.concatenate(  # fixed, so that a photo always gives the same points
    [np.column_stack(np.triu_indices(20, 1)), np.random.default_rng(0).integers(0, _SEED_LINES, (500, 2))]
)


@dataclass(frozen=True)
class VanishingPoints:
    point: Floats  # (k, 3), homogeneous, unit length, last coordinate not negative
    covariance: Floats  # (k, 3, 3)
    membership: Floats  # (lines, k); what a row lacks of 1 is the chance that the line has none

    def __len__(self) -> int:
        return len(self.point)

    @property
    def position(self) -> Floats:
        """(k, 2), with points at infinity put very far away."""
        return self.point[:, :2] / np.maximum(self.point[:, 2:], 1e-3)


def find_vanishing_points(lines: Lines) -> VanishingPoints:
    equation, middle, error = lines.equation, lines.middle, lines.angle_error
    pairs = _SEED_PAIRS[_SEED_PAIRS.max(axis=1) < len(lines)]
    candidates = np.cross(equation[pairs[:, 0]], equation[pairs[:, 1]])
    norm = np.linalg.norm(candidates, axis=1)
    candidates = candidates[norm > 1e-6] / norm[norm > 1e-6, None]
    points = _pick_seeds(candidates, equation, middle, error, np.sqrt(lines.length))

    share = np.full(len(points), 0.5 / MAX_POINTS)
    for _ in range(_EM_ROUNDS):
        membership, scatter = _expect(points, share, equation, middle, error)
        values, vectors = np.linalg.eigh(scatter)
        points = np.ascontiguousarray(vectors[:, :, 0])
        share = membership.sum(axis=0) / max(1, len(lines))

    tangent = vectors[:, :, 1:]
    covariance = (tangent / np.maximum(values[:, None, 1:], 1.0)) @ tangent.transpose(0, 2, 1)
    points *= np.where(points[:, 2:] < 0, -1, 1)
    keep = membership.sum(axis=0) >= MIN_LINES
    return VanishingPoints(points[keep], covariance[keep], membership[:, keep])


@kernel
def _miss(point: Floats, equation: Floats, middle: Floats, i: int) -> tuple[float, float]:
    """Squared sine of the angle by which line i misses the point, and its squared lever arm."""
    to_x, to_y = point[0] - middle[i, 0] * point[2], point[1] - middle[i, 1] * point[2]
    arm = to_x * to_x + to_y * to_y + 1e-4
    off = equation[i, 0] * point[0] + equation[i, 1] * point[1] + equation[i, 2] * point[2]
    return off * off / arm, arm


@kernel
def _pick_seeds(candidates: Floats, equation: Floats, middle: Floats, error: Floats, weight: Floats) -> Floats:
    """Greedily take the candidate that explains the most lines not yet explained."""
    n = len(equation)
    fit = np.empty((len(candidates), n), np.float32)
    reach = 1 / (3 * error) ** 2
    for c in range(len(candidates)):
        point = candidates[c]
        for i in range(n):
            fit[c, i] = max(0.0, 1 - _miss(point, equation, middle, i)[0] * reach[i])
    seeds = np.empty((MAX_POINTS, 3))
    unexplained = weight.astype(np.float32)
    count = 0
    while count < MAX_POINTS and len(candidates):
        best = np.argmax(fit @ unexplained)
        if np.sum((fit[best] > 0) & (unexplained > 0)) < MIN_LINES:
            break
        seeds[count] = candidates[best]
        for i in range(n):
            if _miss(seeds[count], equation, middle, i)[0] * reach[i] < 2:
                unexplained[i] = 0
        count += 1
    return seeds[:count]


@kernel
def _expect(points: Floats, share: Floats, equation: Floats, middle: Floats, error: Floats) -> tuple[Floats, Floats]:
    """Memberships, and per point the weighted scatter whose least eigenvector is the next estimate."""
    membership = np.zeros((len(equation), len(points)))
    scatter = np.zeros((len(points), 3, 3))
    arms = np.empty(len(points))
    stray = max(0.1, float(1 - share.sum())) / math.pi  # a line with no vanishing point has any direction
    for i in range(len(equation)):
        total = stray
        for k in range(len(points)):
            miss, arms[k] = _miss(points[k], equation, middle, i)
            density = math.exp(-0.5 * min(miss / error[i] ** 2, 60.0)) / (math.sqrt(2 * math.pi) * error[i])
            membership[i, k] = share[k] * density
            total += membership[i, k]
        for k in range(len(points)):
            membership[i, k] /= total
            weight = membership[i, k] / (arms[k] * error[i] ** 2)
            for row in range(3):
                for column in range(3):
                    scatter[k, row, column] += weight * equation[i, row] * equation[i, column]
    return membership, scatter
