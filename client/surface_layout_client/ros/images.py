"""The content of sensor_msgs/Image and CameraInfo. Messages from rclpy and from a bag serve alike."""

import io
from typing import Any

import numpy as np
from PIL import Image

# Pillow's image mode and raw layout for each encoding.
_LAYOUTS = {
    "rgb8": ("RGB", "RGB"),
    "bgr8": ("RGB", "BGR"),
    "rgba8": ("RGB", "RGBX"),
    "bgra8": ("RGB", "BGRX"),
    "mono8": ("L", "L"),
}
# What USB cameras send: where Y, U and V of each of two pixels lie in their four bytes.
_YUYV, _UYVY = [0, 1, 3, 2, 1, 3], [1, 0, 2, 3, 0, 2]
_PAIRS = {"yuv422_yuy2": _YUYV, "yuyv": _YUYV, "yuv422": _UYVY, "uyvy": _UYVY}


def pixels_of(image: Any) -> Image.Image:
    size, data = (image.width, image.height), bytes(image.data)
    if image.encoding in _PAIRS:
        pairs = np.frombuffer(data, np.uint8).reshape(image.height, -1)[:, : 2 * image.width].reshape(-1, 4)
        return Image.frombytes("YCbCr", size, pairs[:, _PAIRS[image.encoding]].tobytes()).convert("RGB")
    if image.encoding not in _LAYOUTS:
        known = ", ".join([*_LAYOUTS, *_PAIRS])
        raise ValueError(f"The encoding {image.encoding!r} is none of {known}. Use image_proc's output.")
    mode, layout = _LAYOUTS[image.encoding]
    return Image.frombytes(mode, size, data, "raw", layout, image.step)


def frame_bytes(image: Any) -> bytes:
    """An Image or a CompressedImage as an image file."""
    if hasattr(image, "format"):
        return bytes(image.data)
    content = io.BytesIO()
    pixels_of(image).save(content, "JPEG", quality=95)
    return content.getvalue()


def camera_fields(info: Any) -> dict[str, Any]:
    fields = {name: getattr(info, name) for name in ("width", "height", "distortion_model")}
    fields["roi"] = {
        name: getattr(info.roi, name) for name in ("x_offset", "y_offset", "width", "height", "do_rectify")
    }
    return fields | {name: [float(value) for value in getattr(info, name)] for name in "dkrp"}
