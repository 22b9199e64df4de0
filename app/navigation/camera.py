"""A lens on a mount above flat ground.

The ground frame follows REP 103: its origin is under the camera, x is forward, y left and z up.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.errors import OptionError
from app.navigation.calibration import read_calibration
from app.navigation.lens import Lens
from app.options import CameraOptions
from app.photo import Photo
from app.vision.arrays import Floats
from app.vision.layout import Layout

_OPTICAL_TO_BODY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@dataclass(frozen=True)
class Camera:
    lens: Lens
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

    def pixels_of(self, x: Floats, y: Floats) -> Floats:
        """(2, ...) for points on the ground; NaN where the lens cannot see."""
        offsets = np.stack([x, y, np.full_like(x, -self.height_m)])
        return self.lens.project(np.tensordot(self.rotation.T.astype(x.dtype), offsets, 1))

    def rays_through(self, pixels: Floats) -> Floats:
        """(2, n) to (3, n) in the ground frame, scaled so that each advances one metre over the ground."""
        rays = self.rotation @ self.lens.directions(pixels)
        return rays / np.maximum(np.hypot(rays[0], rays[1]), 1e-9)


def choose_lens(options: CameraOptions, calibration: bytes | None, photo: Photo) -> Lens | None:
    """The lens that the request describes, in pixels of the upright photo; None if it describes none."""
    width, height = photo.size
    forms = {"camera": calibration, "fx": options.fx, "hfov_deg": options.hfov_deg}
    if len(given := [name for name, value in forms.items() if value is not None]) > 1:
        raise OptionError(f"{' and '.join(given)} each describe the lens. Give one of them.")
    if options.rectified and calibration is None:
        raise OptionError("rectified: this needs a calibration in the field `camera`.")
    if calibration is not None:
        return _fitted(read_calibration(calibration, rectified=options.rectified), photo)
    if options.hfov_deg is not None:
        return Lens.from_field_of_view(photo.size, options.hfov_deg)
    if options.fx is None:
        return None
    cx = (width - 1) / 2 if options.cx is None else options.cx
    cy = (height - 1) / 2 if options.cy is None else options.cy
    for name, value, side in (("cx", cx, width), ("cy", cy, height)):
        if not 0 <= value < side - 1:
            raise OptionError(
                f"{name}: {value:g} is outside the {width}x{height} photo. Give it in this photo's pixels."
            )
    for name, focal in (("fx", options.fx), ("fy", options.fy or options.fx)):
        if focal < 0.05 * max(photo.size):
            raise OptionError(f"{name}: {focal:g} is too short for a photo of this size. Give pixels, not millimetres.")
    return Lens(photo.size, options.fx, options.fy or options.fx, cx, cy)


def _fitted(lens: Lens, photo: Photo) -> Lens:
    if not has_shape_of(lens.size, photo):
        turned = has_shape_of(lens.size[::-1], photo)
        raise OptionError(
            f"camera: image_width and image_height are {lens.size[0]}x{lens.size[1]}, another aspect ratio than the "
            f"photo's {photo.size[0]}x{photo.size[1]}. "
            + ("A calibration describes the upright photo, after its EXIF rotation. " if turned else "")
            + "Calibrate in the mode that you send."
        )
    return lens.resized(photo.size)


def has_shape_of(size: tuple[int, int], photo: Photo) -> bool:
    """To within the rounding of a side to whole pixels."""
    slack = 1 / min(size) + 1 / min(photo.size)
    return abs(size[0] / size[1] * photo.size[1] / photo.size[0] - 1) <= slack


def mount(lens: Lens, height_m: float, options: CameraOptions, layout: Layout) -> Camera:
    """With the pitch and roll that were given, or else those that put the horizon where the photo shows it."""
    if options.pitch_deg is not None:
        return Camera(lens, height_m, options.pitch_deg, options.roll_deg or 0.0)
    if layout.horizon_rows is None:
        raise OptionError("No horizon was found in this photo to estimate the pose from. Give pitch_deg.")
    # Away from the edges, where a distorting lens bends the horizon least.
    across = np.array([0.3, 0.7])
    pixels = np.array([across * layout.photo_size[0], np.interp(across, [0, 1], layout.horizon_rows)]) - 0.5
    left, right = (_OPTICAL_TO_BODY @ lens.directions(pixels)).T
    up = np.cross(right, left)
    pitch, roll = math.atan2(-up[0], math.hypot(up[1], up[2])), math.atan2(up[1], up[2])
    return Camera(lens, height_m, round(math.degrees(pitch), 2), round(math.degrees(roll), 2))
