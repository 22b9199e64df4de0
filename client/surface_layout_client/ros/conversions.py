"""Between ROS messages and what the client sends and receives."""

import array
import io
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid
from PIL import Image as Picture
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan
from std_msgs.msg import Header

from surface_layout_client import NavigationResult
from surface_layout_client.ros.mount import Mount

# Pillow's image mode and raw layout for each encoding.
_LAYOUTS = {
    "rgb8": ("RGB", "RGB"),
    "bgr8": ("RGB", "BGR"),
    "rgba8": ("RGB", "RGBX"),
    "bgra8": ("RGB", "BGRX"),
    "mono8": ("L", "L"),
}


def frame_bytes(image: Image | CompressedImage) -> bytes:
    if isinstance(image, CompressedImage):
        return bytes(image.data)
    if image.encoding not in _LAYOUTS:
        raise ValueError(f"The encoding {image.encoding!r} is none of {', '.join(_LAYOUTS)}. Use image_proc's output.")
    mode, layout = _LAYOUTS[image.encoding]
    content = io.BytesIO()
    picture = Picture.frombytes(mode, (image.width, image.height), bytes(image.data), "raw", layout, image.step)
    picture.save(content, "JPEG", quality=95)
    return content.getvalue()


def camera_fields(info: CameraInfo) -> dict[str, Any]:
    fields = {name: getattr(info, name) for name in ("width", "height", "distortion_model")}
    fields["roi"] = {name: getattr(info.roi, name) for name in ("x_offset", "y_offset", "width", "height")}
    return fields | {name: [float(value) for value in getattr(info, name)] for name in "dkrp"}


def header_of(result: NavigationResult) -> Header:
    fields, header = result.json["scan"]["header"], Header()
    header.frame_id = fields["frame_id"]
    header.stamp.sec, header.stamp.nanosec = fields["stamp"]["sec"], fields["stamp"]["nanosec"]
    return header


def laser_scan(result: NavigationResult, ranges: np.ndarray) -> LaserScan:
    fields = {name: float(value) for name, value in result.json["scan"].items() if isinstance(value, int | float)}
    return LaserScan(header=header_of(result), ranges=array.array("f", ranges), **fields)


def occupancy_grid(result: NavigationResult) -> OccupancyGrid:
    fields = result.json["grid"]["info"]
    grid = OccupancyGrid(header=header_of(result), data=array.array("b", result.json["grid"]["data"]))
    info, corner = grid.info, fields["origin"]["position"]
    info.map_load_time, info.resolution = grid.header.stamp, float(fields["resolution"])
    info.width, info.height = fields["width"], fields["height"]
    info.origin.position.x, info.origin.position.y = float(corner["x"]), float(corner["y"])
    info.origin.orientation.w = 1.0
    return grid


def label_image(result: NavigationResult, optical_frame: str) -> Image:
    labels = result.labels["full"]
    height, width = labels.shape
    header = Header(stamp=header_of(result).stamp, frame_id=optical_frame)
    data = array.array("B", labels.tobytes())
    return Image(header=header, height=height, width=width, encoding="mono8", step=width, data=data)


def mount_of(transform: TransformStamped) -> Mount:
    at, turn = transform.transform.translation, transform.transform.rotation
    return Mount.of((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))


def level_frame(mount: Mount, header: Header, frame_id: str) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=frame_id)
    at, turn = message.transform.translation, message.transform.rotation
    at.x, at.y, turn.z, turn.w = mount.x, mount.y, math.sin(mount.yaw / 2), math.cos(mount.yaw / 2)
    return message
