"""A Lens from a calibration file or a sensor_msgs/CameraInfo."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from surface_layout.core.validation import checked
from surface_layout.errors import OptionError
from surface_layout.geometry.calibration_files import read_fields
from surface_layout.geometry.lens import Lens

_FISHEYE = ("equidistant", "equi", "fisheye")
# The fewest and the most coefficients of each model. With none named, their number tells, as in OpenCV.
_COUNTS = {"": (4, 14), "plumb_bob": (4, 5), "radtan": (4, 5), "rational_polynomial": (8, 14), "none": (0, 0)}
_COUNTS |= dict.fromkeys(_FISHEYE, (4, 4))
_Matrix = list[Annotated[float, Field(ge=-1e9, le=1e9)]]
_Pixels = Annotated[int, Field(ge=0, le=10**6)]


class _Region(BaseModel):
    x_offset: _Pixels = 0
    y_offset: _Pixels = 0
    width: _Pixels = 0
    height: _Pixels = 0
    do_rectify: bool = False


class _CameraInfo(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    image_width: _Pixels
    image_height: _Pixels
    camera_matrix: _Matrix = Field(min_length=9, max_length=9)
    camera_model: Literal["pinhole", "PINHOLE", "fisheye"] = "pinhole"
    fisheye_model: bool = False
    distortion_model: str = ""
    distortion_coefficients: _Matrix = []
    rectification_matrix: _Matrix = Field(default=[0.0] * 9, min_length=9, max_length=9)
    projection_matrix: _Matrix = Field(default=[0.0] * 12, min_length=12, max_length=12)
    roi: _Region = _Region()


@lru_cache(maxsize=16)  # a stream sends the same one with every frame
def read_calibration(content: bytes, *, rectified: bool) -> Lens:
    """For raw frames K and D apply; for rectified ones, P and R."""
    try:
        info = checked(_CameraInfo, read_fields(content))
        lens, roi = _rectified_lens(info) if rectified else _raw_lens(info), info.roi
        if not (roi.width and roi.height) or (roi.width, roi.height) == lens.size:
            return lens
        if rectified and roi.do_rectify and any(info.distortion_coefficients):
            raise OptionError("roi: with do_rectify, its place in a rectified frame is not known. Send raw frames.")
    except OptionError as error:
        raise OptionError(f"camera: {error}") from None
    return replace(lens, size=(roi.width, roi.height), cx=lens.cx - roi.x_offset, cy=lens.cy - roi.y_offset)


def _raw_lens(info: _CameraInfo) -> Lens:
    lens = _pinhole("camera_matrix (K)", info, np.reshape(info.camera_matrix, (3, 3)))
    is_fisheye = info.fisheye_model or info.camera_model == "fisheye"
    model, given = info.distortion_model or ("fisheye" if is_fisheye else ""), info.distortion_coefficients
    if model not in _COUNTS:
        raise OptionError(f"distortion_model {model[:40]!r} is none of plumb_bob, rational_polynomial and equidistant.")
    if is_fisheye and model not in _FISHEYE:
        raise OptionError(f"distortion_model is {model}, but another key says that the lens is a fisheye.")
    distortion, (fewest, most) = np.trim_zeros(given, "b"), _COUNTS[model]
    if distortion and (len(given) < fewest or len(distortion) > most or (not model and len(given) in (6, 7, 9, 10))):
        raise OptionError(f"{len(given)} distortion_coefficients do not go with distortion_model {model!r}.")
    return replace(lens, fisheye=model in _FISHEYE, distortion=tuple(distortion))


def _rectified_lens(info: _CameraInfo) -> Lens:
    lens = _pinhole("projection_matrix (P)", info, np.reshape(info.projection_matrix, (3, 4))[:, :3])
    rotation = np.reshape(info.rectification_matrix, (3, 3))
    if not rotation.any():
        return lens
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
        raise OptionError("rectification_matrix (R) is not a rotation.")
    left, _, right = np.linalg.svd(rotation)  # a file rounds it, and `project_units` needs unit vectors
    return replace(lens, rectification=tuple((left @ right).ravel().tolist()))


def _pinhole(name: str, info: _CameraInfo, matrix: np.ndarray) -> Lens:
    (fx, skew, cx), (zero, fy, cy), last_row = matrix.tolist()
    width, height = info.image_width, info.image_height
    if min(fx, fy) < 1:
        raise OptionError(f"{name} has focal lengths of {fx:g} and {fy:g} pixels. Calibrate the camera first.")
    if last_row != [0, 0, 1] or zero:
        raise OptionError(f"{name} must have the rows (fx skew cx), (0 fy cy), (0 0 1). Is it transposed?")
    if not (0 < cx < width and 0 < cy < height) or max(cx / width, cy / height) < 0.3:
        raise OptionError(
            f"{name} has its centre ({cx:g}, {cy:g}) far from the middle of the {width}x{height} image. "
            "It must be for that size, before any binning."
        )
    return Lens((width, height), fx, fy, cx, cy, skew=skew / fx)
