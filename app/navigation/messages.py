"""Rays and grids with the field names of ROS 2's messages."""

from typing import Any

import numpy as np

from app.navigation.grid import Grid
from app.navigation.rays import Rays, Status
from app.options import NavigationOptions


def _header(options: NavigationOptions) -> dict[str, Any]:
    return {"stamp": {"sec": options.stamp_sec, "nanosec": options.stamp_nanosec}, "frame_id": options.frame_id}


def laser_scan(rays: Rays, options: NavigationOptions) -> dict[str, Any]:
    """sensor_msgs/LaserScan. NaN becomes null in JSON."""
    return {
        "header": _header(options),
        "angle_min": float(rays.view.bearings[0]),
        "angle_max": float(rays.view.bearings[-1]),
        "angle_increment": rays.view.step,
        "time_increment": 0.0,
        "scan_time": 0.0,
        "range_min": float(np.floor(rays.view.distances[0] * 100) / 100),
        "range_max": options.range_max_m,
        "ranges": np.minimum(rays.end.round(3), options.range_max_m),
        "intensities": [],
    }


def ray_status(rays: Rays) -> list[str]:
    names = [status.name.lower() for status in Status]
    return [names[status] for status in rays.status.tolist()]


def occupancy_grid(grid: Grid, options: NavigationOptions) -> dict[str, Any]:
    """nav_msgs/OccupancyGrid."""
    header = _header(options)
    return {
        "header": header,
        "info": {
            "map_load_time": header["stamp"],
            "resolution": grid.resolution,
            "width": grid.cells.shape[1],
            "height": grid.cells.shape[0],
            "origin": {
                "position": {"x": grid.origin[0], "y": grid.origin[1], "z": 0.0},
                "orientation": {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0},
            },
        },
        "data": grid.cells.ravel(),
    }
