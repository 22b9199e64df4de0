"""A lens on a mount above flat ground.

The ground frame follows REP 103: its origin is under the camera, x is forward, y left and z up.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.layout import Layout
from surface_layout.core.resampling import Size
from surface_layout.errors import OptionError
from surface_layout.geometry.lens import Lens

_OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@dataclass(frozen=True)
class Pose:
    """How a camera is mounted."""

    height_m: float
    pitch_deg: float  # positive looks down
    roll_deg: float = 0.0  # positive lowers the right side

    @cached_property
    def rotation(self) -> Floats:
        """From the optical frame to the ground frame."""
        pitch, roll = math.radians(self.pitch_deg), math.radians(self.roll_deg)
        about_y = np.array([[math.cos(pitch), 0, math.sin(pitch)], [0, 1, 0], [-math.sin(pitch), 0, math.cos(pitch)]])
        about_x = np.array([[1, 0, 0], [0, math.cos(roll), -math.sin(roll)], [0, math.sin(roll), math.cos(roll)]])
        return about_y @ about_x @ _OPTICAL_TO_BODY

    @classmethod
    def from_up(cls, height_m: float, up: Floats) -> Pose:
        """`up` is the ground's normal in the optical frame."""
        right, down, ahead = up
        pitch, roll = math.atan2(-ahead, math.hypot(right, down)), math.atan2(-right, -down)
        return cls(height_m, round(math.degrees(pitch), 2), round(math.degrees(roll), 2))


@dataclass(frozen=True)
class Camera:
    lens: Lens
    pose: Pose

    def resized(self, size: Size) -> Camera:
        """The same camera, for its photos at another size."""
        return Camera(self.lens.resized(size), self.pose)

    def pixels_of(self, x: Floats, y: Floats) -> Floats:
        """(2, n) for points on the ground; NaN where the lens cannot see."""
        return self.lens.project(self.pose.rotation.T @ np.stack([x, y, np.full_like(x, -self.pose.height_m)]))

    def rays_through(self, pixels: Floats) -> Floats:
        """(2, n) to (3, n) in the ground frame, scaled so that each advances one metre over the ground."""
        rays = self.pose.rotation @ self.lens.directions(pixels)
        return rays / np.maximum(np.hypot(rays[0], rays[1]), 1e-9)


def pose_from_horizon(lens: Lens, height_m: float, layout: Layout) -> Pose:
    """With the pitch and roll that put the horizon where the photo shows it."""
    if layout.horizon_rows is None:
        raise OptionError("No horizon was found in this photo to estimate the pose from. Give pitch_deg.")
    # Away from the edges, where a distorting lens bends the horizon least.
    across = np.array([0.3, 0.7])
    pixels = np.array([across * layout.photo_size[0], np.interp(across, [0, 1], layout.horizon_rows)]) - 0.5
    left, right = lens.directions(pixels).T
    return Pose.from_up(height_m, np.cross(right, left))
