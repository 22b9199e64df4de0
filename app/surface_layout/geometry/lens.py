"""Between pixels and directions in the optical frame (x right, y down, z forward), as in ROS's CameraInfo."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from surface_layout.core.arrays import Floats, kernel
from surface_layout.core.resampling import Size

_NO_ROTATION = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_STEP = 1 / 2048  # of the radial table, in tan²(angle / 2), which needs no root or arctangent to look up
_BLIP = 60  # steps either way: about three degrees, where blips occur


@dataclass(frozen=True)
class Lens:
    """Pixel centres have whole coordinates."""

    size: Size
    fx: float
    fy: float
    cx: float
    cy: float
    fisheye: bool = False  # `equidistant`; otherwise `plumb_bob` or `rational_polynomial`
    distortion: tuple[float, ...] = ()  # k1 to k4 for a fisheye; otherwise up to 14, in OpenCV's order
    rectification: tuple[float, ...] = _NO_ROTATION
    skew: float = 0.0  # as a share of fx

    @classmethod
    def from_field_of_view(cls, size: Size, horizontal_deg: float) -> Lens:
        return cls.centred(size, size[0] / 2 / math.tan(math.radians(horizontal_deg) / 2))

    @classmethod
    def centred(cls, size: Size, focal: float) -> Lens:
        return cls(size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)

    def resized(self, size: Size) -> Lens:
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return replace(self, size=size, fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy)

    def project(self, directions: Floats) -> Floats:
        """(3, n) to (2, n): pixels, NaN where the lens cannot see."""
        pixels = np.empty((2, directions.shape[1]))
        project_units(self.rotation @ directions / np.linalg.norm(directions, axis=0), *self.optics, pixels)
        return pixels

    def directions(self, pixels: Floats) -> Floats:
        """(2, n) to (3, n) unit vectors: the inverse of `project`."""
        scales, terms, sensor = self.optics
        target = np.linalg.solve(sensor, np.vstack([pixels, np.ones(pixels.shape[1])]))
        target = radial = target[:2] / target[2]
        half_tangents = np.sqrt(np.arange(len(scales)) * _STEP)
        for _ in range(8 if terms.any() else 1):  # the terms that are not radial are small, so this converges
            radius = np.hypot(*radial)
            half = radial / np.interp(radius, half_tangents * scales, scales)
            half *= np.minimum(1, half_tangents[-1] / np.maximum(np.hypot(*half), 1e-12))
            units = np.vstack([2 * half, 1 - (half**2).sum(axis=0)]) / (1 + (half**2).sum(axis=0))
            radial = target - _off_radial.py_func(*(units[:2] / units[2]), terms)  # type: ignore[attr-defined]
        return self.rotation.T @ units

    @property
    def rotation(self) -> Floats:
        return np.reshape(self.rectification, (3, 3))

    @cached_property
    def optics(self) -> tuple[Floats, Floats, Floats]:
        """What `project_units` needs: the radial table, the other terms of distortion, and the sensor's homography."""
        terms = np.zeros(14) if self.fisheye else np.pad(np.array(self.distortion), (0, 14 - len(self.distortion)))
        matrix = np.array([[self.fx, self.skew * self.fx, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
        return _radial_table(self.fisheye, self.distortion), terms[[2, 3, 8, 9, 10, 11]], matrix @ _tilt(*terms[12:])


@lru_cache(maxsize=16)
def _radial_table(fisheye: bool, distortion: tuple[float, ...]) -> Floats:
    """At each step, the distance from the principal point in focal lengths, divided by tan(angle / 2)."""
    half_tangents = np.sqrt(np.arange(1e-12, math.tan(math.radians(110 if fisheye else 85) / 2) ** 2, _STEP))
    angles, k = 2 * np.arctan(half_tangents), (*distortion, *[0.0] * 8)
    plain = angles if fisheye else np.tan(angles)
    above, below = (k[:4], ()) if fisheye else ((k[0], k[1], k[4]), k[5:8])
    numerator, denominator = (np.polynomial.polynomial.polyval(plain**2, (1, *one)) for one in (above, below))
    with np.errstate(all="ignore"):
        factor = numerator / denominator
    if any(below):
        # Calibration often leaves a root above and one below that all but cancel. A median removes their blip,
        # and changes nothing where the factor only rises or only falls.
        middle = np.median(sliding_window_view(factor, 2 * _BLIP + 1), axis=1)
        inner = factor[_BLIP:-_BLIP]
        inner[:] = np.where(np.abs(inner - middle) > 1e-3, middle, inner)
    # Past its turning point a polynomial folds ground from outside the view back into it.
    radius = np.maximum.accumulate(plain * factor)
    has_turned = np.append(~(plain * factor > 0.9 * radius), True)
    return (radius / half_tangents)[: max(2, radius[: max(1, has_turned.argmax())].argmax() + 1)]


def _tilt(about_x: float, about_y: float) -> Floats:
    """OpenCV's model of a sensor that is not square to the lens."""
    cos_x, sin_x, cos_y, sin_y = math.cos(about_x), math.sin(about_x), math.cos(about_y), math.sin(about_y)
    return np.array([[cos_x, 0, 0], [-sin_x * sin_y, cos_y, 0], [sin_y, -cos_y * sin_x, cos_x * cos_y]])


@kernel
def _off_radial(a: float, b: float, terms: Floats) -> tuple[float, float]:
    """Tangential and thin-prism distortion."""
    p1, p2, s1, s2, s3, s4 = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]
    square = a * a + b * b
    return (
        2 * p1 * a * b + p2 * (square + 2 * a * a) + square * (s1 + s2 * square),
        2 * p2 * a * b + p1 * (square + 2 * b * b) + square * (s3 + s4 * square),
    )


@kernel
def project_units(units: Floats, scales: Floats, terms: Floats, sensor: Floats, pixels: Floats) -> None:
    """From (3, n) unit vectors, already rectified, into (2, n) pixels."""
    x, y, z, u, v = units[0], units[1], units[2], pixels[0], pixels[1]
    for i in range(len(x)):  # three loops, so that the first and the last are vectorised
        v[i] = 1 / (1 + z[i])
        u[i] = max(0.0, (1 - z[i]) * v[i] / _STEP)
    for i in range(len(x)):
        if u[i] < len(scales) - 1:
            step = np.uint32(u[i])
            v[i] *= scales[step] + (u[i] - step) * (scales[step + 1] - scales[step])
        else:
            v[i] = np.nan
    (xx, xy, x1), (yx, yy, y1), (wx, wy, w1) = sensor[0], sensor[1], sensor[2]
    for i in range(len(x)):
        ahead = 1 / max(z[i], 1e-3)
        across, down = _off_radial(x[i] * ahead, y[i] * ahead, terms)
        a, b = x[i] * v[i] + across, y[i] * v[i] + down
        scale = 1 / (wx * a + wy * b + w1)
        u[i], v[i] = (xx * a + xy * b + x1) * scale, (yx * a + yy * b + y1) * scale
