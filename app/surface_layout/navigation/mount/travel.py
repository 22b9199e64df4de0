"""Pitch and yaw from the direction in which a camera travels. On flat ground that direction is level."""

import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.resampling import resize, size_within
from surface_layout.errors import OptionError
from surface_layout.geometry.camera import Pose
from surface_layout.geometry.lens import Lens
from surface_layout.navigation.mount import MOST_ERROR_DEG, Measurement, Mount

_SIDE = 800
_LEAST_FLOW = 0.012  # radians: frames are paired once the nearer things have moved this far
_MOST_TURN = 0.3  # of that flow. In a turn, a camera ahead of the axle also moves sideways
_LEAST_POINTS, _LEAST_PAIRS = 30, 6


def mount_from_travel(frames: Iterable[Bytes], lens: Lens, roll_deg: float = 0.0) -> Mount:
    """Yaw is positive for a camera that looks left of the way that it travels. Roll cannot be seen, and is given."""
    lens = lens.resized(size_within(lens.size, _SIDE))
    greys = (np.asarray(cv2.cvtColor(resize(rgb, lens.size), cv2.COLOR_RGB2GRAY), np.uint8) for rgb in frames)
    found = [one for pair in _tracked_pairs(greys, lens) if (one := _direction(*pair, lens)) is not None]
    if len(found) < _LEAST_PAIRS:
        raise OptionError(
            f"Only {len(found)} stretches of these frames show straight travel, and {_LEAST_PAIRS} are needed. "
            "Drive straight ahead for a few seconds, among things with some texture."
        )
    forward, left, up = Pose(1, 0, roll_deg).rotation @ np.transpose(found)
    # The robot may have been reversing.
    angles = np.degrees([np.arctan(up / forward), -np.arcsin(left * np.sign(forward))])
    middles = np.median(angles, axis=1)
    spreads = 1.48 * np.median(np.abs(angles - middles[:, None]), axis=1)
    # Two standard errors of a median, counting only every other pair: neighbours share a frame.
    errors = np.hypot(2.5 * spreads / math.sqrt(len(found) / 2), 0.1)
    if errors.max() > MOST_ERROR_DEG:
        raise OptionError(f"The direction of travel wavers by {spreads.max():.1f}°. Drive further, on smoother ground.")
    return {name: Measurement(float(middles[i]), float(errors[i])) for i, name in enumerate(("pitch_deg", "yaw_deg"))}


def _tracked_pairs(greys: Iterator[Bytes], lens: Lens) -> Iterator[tuple[Floats, Floats]]:
    """The directions of the same corners in two frames, (3, n) each. Standing still gives no pair."""
    first = next(greys, None)
    for grey in greys:
        assert first is not None
        before, after = (lens.directions(points.T) for points in _track(first, grey))
        if before.shape[1] >= _LEAST_POINTS:
            if np.quantile(np.linalg.norm(after - before, axis=0), 0.6) < _LEAST_FLOW:
                continue
            yield before, after
        first = grey


def _track(first: Bytes, second: Bytes) -> tuple[Floats, Floats]:
    """The corners that can be followed there and back again."""
    corners = cv2.goodFeaturesToTrack(first, 800, 0.005, 7)
    if corners is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), winSize=(13, 13), maxLevel=4)
    back, *_ = cv2.calcOpticalFlowPyrLK(second, first, moved, moved.copy(), winSize=(13, 13), maxLevel=4)
    kept = (found.ravel() > 0) & (np.linalg.norm((back - corners).reshape(-1, 2), axis=1) < 0.3)
    return corners.reshape(-1, 2)[kept].astype(float), moved.reshape(-1, 2)[kept].astype(float)


def _direction(before: Floats, after: Floats, lens: Lens) -> Floats | None:
    """Of travel, in the optical frame; None in a turn, or if the corners do not agree on it."""
    ahead = np.minimum(before[2], after[2]) > 0.3
    if ahead.sum() < _LEAST_POINTS:
        return None
    first, second = ((one[:2, ahead] / one[2, ahead]).T.copy() for one in (before, after))
    essential, agree = cv2.findEssentialMat(first, second, np.eye(3), cv2.USAC_ACCURATE, 0.999, 0.5 / lens.fx)
    if essential is None or agree.mean() < 0.5:
        return None
    *rotations, shift = cv2.decomposeEssentialMat(essential[:3])
    turn = min((cv2.Rodrigues(one)[0].ravel() for one in rotations), key=lambda one: float(one @ one))
    flow = np.quantile(np.linalg.norm(after - before, axis=0), 0.6)
    # The camera's frame halfway between the two.
    return None if np.linalg.norm(turn) > _MOST_TURN * flow else cv2.Rodrigues(-turn / 2)[0] @ shift.ravel()
