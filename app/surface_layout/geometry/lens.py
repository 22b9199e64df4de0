"""Between pixels and directions in the optical frame (x right, y down, z forward), as in ROS's CameraInfo."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.resampling import Size

_NO_ROTATION = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Lens:
    """Pixel centres have whole coordinates."""

    size: Size
    fx: float
    fy: float
    cx: float
    cy: float
    fisheye: bool = False  # `equidistant`; otherwise `plumb_bob` or `rational_polynomial`
    distortion: tuple[float, ...] = ()  # k1 to k4 for a fisheye, otherwise k1, k2, p1, p2, k3, k4, k5, k6
    rectification: tuple[float, ...] = _NO_ROTATION

    @classmethod
    def from_field_of_view(cls, size: Size, horizontal_deg: float) -> "Lens":
        return cls.centred(size, size[0] / 2 / math.tan(math.radians(horizontal_deg) / 2))

    @classmethod
    def centred(cls, size: Size, focal: float) -> "Lens":
        return cls(size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)

    def resized(self, size: Size) -> "Lens":
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return replace(self, size=size, fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy)

    def project(self, directions: Floats) -> Floats:
        """(3, ...) to (2, ...): pixels, NaN where the lens cannot see."""
        x, y, z = np.tensordot(self._rotation.astype(directions.dtype), directions, 1)
        aside = np.maximum(np.hypot(x, y), 1e-9)
        angle = np.arctan2(aside, z)
        angle = np.where(angle < self._widest_angle, angle, np.nan)
        scale = self._radius(angle) / aside
        u, v = x * scale, y * scale
        if not self.fisheye and any(self._coefficients[2:4]):
            p1, p2 = self._coefficients[2:4]
            a, b = x * np.tan(angle) / aside, y * np.tan(angle) / aside
            u = u + 2 * p1 * a * b + p2 * (3 * a * a + b * b)
            v = v + p1 * (a * a + 3 * b * b) + 2 * p2 * a * b
        return np.stack([self.fx * u + self.cx, self.fy * v + self.cy])

    def directions(self, pixels: Floats) -> Floats:
        """(2, n) to (3, n), not of unit length. OpenCV has this inverse; its `project` is too slow for a scan."""
        matrix = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
        points = np.ascontiguousarray(pixels.T, np.float64)[:, None]
        if self.fisheye:
            flat = cv2.fisheye.undistortPoints(points, matrix, np.array(self._coefficients[:4]))
        else:
            flat = cv2.undistortPoints(points, matrix, np.array(self._coefficients))
        return self._rotation.T @ np.vstack([flat.reshape(-1, 2).T, np.ones(len(points))])

    def _radius(self, angle: Floats) -> Floats:
        """Distance from the principal point, in focal lengths, by angle from the optical axis."""
        if self.fisheye:
            k1, k2, k3, k4 = self._coefficients[:4]
            s = angle * angle
            return angle * (1 + s * (k1 + s * (k2 + s * (k3 + s * k4))))
        k1, k2, _, _, k3, k4, k5, k6 = self._coefficients
        s = np.tan(angle) ** 2
        return np.tan(angle) * (1 + s * (k1 + s * (k2 + s * k3))) / (1 + s * (k4 + s * (k5 + s * k6)))

    @cached_property
    def _widest_angle(self) -> float:
        """Past its turning point a distortion polynomial folds ground from outside the view back into it."""
        angles = np.radians(np.arange(0, 110 if self.fisheye else 85, 0.1))
        with np.errstate(all="ignore"):
            growing = np.diff(self._radius(angles)) > 0
        return float(angles[-1 if growing.all() else growing.argmin()])

    @property
    def _coefficients(self) -> tuple[float, ...]:
        return self.distortion + (0.0,) * (8 - len(self.distortion))

    @property
    def _rotation(self) -> Floats:
        return np.reshape(self.rectification, (3, 3))
