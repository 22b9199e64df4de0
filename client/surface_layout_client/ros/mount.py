"""The camera's mount: from a transform, and tilted as an IMU says."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Quaternion = tuple[float, float, float, float]  # x, y, z, w
_OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_MOST_IMU_LAG_S = 0.05


def matrix_of(rotation: Quaternion) -> NDArray[np.float64]:
    x, y, z, w = np.divide(rotation, np.linalg.norm(rotation))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


@dataclass(frozen=True)
class Mount:
    height_m: float
    pitch_deg: float
    roll_deg: float
    # The level frame under the camera, in the footprint's frame.
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @classmethod
    def of(cls, translation: tuple[float, float, float], rotation: Quaternion, frame: str) -> "Mount":
        """From the pose of the images' `frame` in the robot's footprint.

        It should be an optical frame (z forward, y down), but simulators often stamp a body frame (x forward, z up).
        """
        body = matrix_of(rotation)
        is_optical = "optical" in frame or not (abs(body[2, 1]) < 0.5 and body[2, 2] > 0.15)
        body = body @ _OPTICAL_TO_BODY.T if is_optical else body
        # Looking straight down, yaw and roll are the same turn.
        heading = body[:2, 0] if np.hypot(*body[:2, 0]) > 1e-6 else body[:2, 2]
        x, y, height = (round(one, 3) for one in translation)
        mount = cls(height, 0, 0, x, y, round(math.atan2(heading[1], heading[0]), 4))._levelled(body[2])
        if "optical" not in frame and abs(mount.roll_deg) > 45:
            raise ValueError(
                f"Taken as an optical frame, {frame} has a roll of {mount.roll_deg:g}°. "
                "Set camera_frame to the camera's optical frame, with `optical` in its name."
            )
        return mount

    def tilted(self, up: NDArray[np.float64]) -> "Mount":
        """When the robot leans, so that the ground's normal is `up` in its own frame."""
        for axis, angle in ((2, self.yaw), (1, math.radians(self.pitch_deg)), (0, math.radians(self.roll_deg))):
            x, y, z = np.eye(3)[axis] * math.sin(angle / 2)
            up = up @ matrix_of((x, y, z, math.cos(angle / 2)))
        return self._levelled(up)

    def _levelled(self, up: NDArray[np.float64]) -> "Mount":
        """`up` is in the camera's body frame. Rounded, so that a camera at rest stays one camera for the service."""
        level = math.hypot(up[1], up[2])
        pitch, roll = math.atan2(-up[0], level), math.atan2(up[1], up[2]) if level > 1e-6 else 0.0
        return replace(self, pitch_deg=round(math.degrees(pitch), 2), roll_deg=round(math.degrees(roll), 2))


class Attitudes:
    """An IMU's recent orientations."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Quaternion]] = deque(maxlen=500)

    def add(self, time_s: float, orientation: Quaternion) -> None:
        self._recent.append((time_s, orientation))

    def up_at(self, time_s: float) -> NDArray[np.float64]:
        """In the IMU's frame."""
        near = [one for one in self._recent.copy() if abs(one[0] - time_s) <= _MOST_IMU_LAG_S]
        if not near:
            raise ValueError(f"The IMU has given no orientation within {_MOST_IMU_LAG_S} s of the image's stamp.")
        return matrix_of(min(near, key=lambda one: abs(one[0] - time_s))[1])[2]
