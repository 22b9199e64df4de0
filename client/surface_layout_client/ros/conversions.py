"""Between ROS messages and what the client sends and receives."""

import array

import numpy as np
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Header

from surface_layout_client import NavigationResult


def seconds(header: Header) -> float:
    return float(header.stamp.sec + header.stamp.nanosec / 1e9)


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


def label_image(result: NavigationResult, header: Header) -> Image:
    labels = result.labels["full"]
    height, width = labels.shape
    data = array.array("B", labels.tobytes())
    return Image(header=header, height=height, width=width, encoding="mono8", step=width, data=data)
