"""The camera's mount, from the transform between the robot's footprint and the camera's optical frame."""

import math
from dataclasses import dataclass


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
    def of(cls, translation: tuple[float, float, float], rotation: tuple[float, float, float, float]) -> "Mount":
        """`rotation` is the quaternion x, y, z, w. The optical frame has x right, y down and z forward."""
        x, y, z, w = rotation
        right = 1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)
        down_z = 2 * (y * z + w * x)
        forward = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)
        level = math.hypot(forward[0], forward[1])
        if level > 1e-6:
            yaw, roll = math.atan2(forward[1], forward[0]), math.atan2(-right[2], -down_z)
        else:  # looking straight down, yaw and roll are the same turn
            yaw, roll = math.atan2(right[0], -right[1]), 0.0
        pitch = math.atan2(-forward[2], level)
        # Rounded, so that the service sees one camera and not a new one with every frame's noise.
        angles = round(math.degrees(pitch), 2), round(math.degrees(roll), 2)
        return cls(round(translation[2], 3), *angles, translation[0], translation[1], yaw)
