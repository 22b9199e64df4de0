"""A Lens from a ROS calibration file (YAML) or a sensor_msgs/CameraInfo (JSON or YAML), as they come."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from surface_layout.core.validation import checked
from surface_layout.errors import OptionError
from surface_layout.geometry.lens import Lens

MAX_BYTES = 64 * 1024
_COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,), "": ()}

# A calibration file wraps each matrix in rows, cols and data; CameraInfo has the bare list.
_Matrix = Annotated[
    list[Annotated[float, Field(ge=-1e9, le=1e9)]],
    BeforeValidator(lambda value: value.get("data", value) if isinstance(value, dict) else value),
]


def _either(*names: str, **settings: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **settings)


class _Region(BaseModel):
    x_offset: int = Field(default=0, ge=0, le=10**6)
    y_offset: int = Field(default=0, ge=0, le=10**6)
    width: int = Field(default=0, ge=0, le=10**6)
    height: int = Field(default=0, ge=0, le=10**6)


class _CameraInfo(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    width: int = _either("image_width", "width", gt=0, le=10**6)
    height: int = _either("image_height", "height", gt=0, le=10**6)
    k: _Matrix = _either("camera_matrix", "k", "K", min_length=9, max_length=9)
    model: Literal["plumb_bob", "rational_polynomial", "equidistant", ""] = _either("distortion_model", default="")
    d: _Matrix = _either("distortion_coefficients", "d", "D", default=[])
    r: _Matrix = _either("rectification_matrix", "r", "R", default=[0.0] * 9, min_length=9, max_length=9)
    p: _Matrix = _either("projection_matrix", "p", "P", default=[0.0] * 12, min_length=12, max_length=12)
    roi: _Region = _Region()


@lru_cache(maxsize=16)  # a stream sends the same one with every frame
def read_calibration(content: bytes, *, rectified: bool) -> Lens:
    """For raw frames K and D apply; for rectified ones, P and R."""
    try:
        info = checked(_CameraInfo, _parse(content))
        lens = _rectified_lens(info) if rectified else _raw_lens(info)
        if not (info.roi.width and info.roi.height) or (info.roi.width, info.roi.height) == lens.size:
            return lens
        if rectified and any(info.d):
            raise OptionError("roi: its place in a rectified frame is not defined. Send raw frames.")
    except OptionError as error:
        raise OptionError(f"camera: {error}") from None
    size = info.roi.width, info.roi.height
    return replace(lens, size=size, cx=lens.cx - info.roi.x_offset, cy=lens.cy - info.roi.y_offset)


def _parse(content: bytes) -> Any:
    if len(content) > MAX_BYTES:
        raise OptionError(f"it is past the limit of {MAX_BYTES // 1024} kB. Send the calibration alone.")
    try:
        try:
            documents = [json.loads(content)]
        except ValueError:  # YAML all but contains JSON, but not its tabs
            # Every value stays text until pydantic reads it, because YAML would take 1e-05 for a word.
            documents = [document for document in yaml.load_all(content, yaml.BaseLoader) if document]
    except (yaml.YAMLError, RecursionError) as error:
        raise OptionError(f"it is neither a ROS calibration YAML nor JSON: {error}") from None
    if not documents or not isinstance(documents[0], dict):
        raise OptionError("expected a ROS calibration file or a CameraInfo. With curl, -F camera=@camera.yaml.")
    return documents[0]


def _raw_lens(info: _CameraInfo) -> Lens:
    distortion = np.trim_zeros(info.d, "b")
    counts = _COEFFICIENT_COUNTS[info.model]
    if distortion and not (counts and len(info.d) >= min(counts) and len(distortion) <= max(counts)):
        raise OptionError(f"distortion_model {info.model!r} does not go with {len(info.d)} distortion_coefficients.")
    lens = _pinhole("camera_matrix (K)", info, np.reshape(info.k, (3, 3)))
    return replace(lens, fisheye=info.model == "equidistant", distortion=tuple(distortion))


def _rectified_lens(info: _CameraInfo) -> Lens:
    lens = _pinhole("projection_matrix (P)", info, np.reshape(info.p, (3, 4))[:, :3])
    if not any(info.r):
        return lens
    rotation = np.reshape(info.r, (3, 3))
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
        raise OptionError("rectification_matrix (R) is not a rotation.")
    return replace(lens, rectification=tuple(info.r))


def _pinhole(name: str, info: _CameraInfo, matrix: np.ndarray) -> Lens:
    (fx, skew, cx), (zero, fy, cy), last_row = matrix.tolist()
    if min(fx, fy) < 1:
        raise OptionError(f"{name} has focal lengths of {fx:g} and {fy:g} pixels. Calibrate the camera first.")
    if last_row != [0, 0, 1] or zero or abs(skew) > 0.005 * fx:
        raise OptionError(f"{name} must have the rows (fx 0 cx), (0 fy cy), (0 0 1). Is it transposed?")
    if not (0 <= cx <= info.width and 0 <= cy <= info.height):
        raise OptionError(f"{name} has its centre ({cx:g}, {cy:g}) outside the {info.width}x{info.height} image.")
    return Lens((info.width, info.height), fx, fy, cx, cy)
