"""Rays and grids with the field names of ROS 2's messages."""

from typing import cast

import numpy as np

from surface_layout.api.encoding import as_list
from surface_layout.api.options import NavigationOptions
from surface_layout.navigation.grid import Grid
from surface_layout.navigation.rays import Rays, Status
from surface_layout_client import replies


def _header(options: NavigationOptions) -> replies.Header:
    return {"stamp": {"sec": options.stamp_sec, "nanosec": options.stamp_nanosec}, "frame_id": options.frame_id}


def laser_scan(rays: Rays, options: NavigationOptions) -> replies.LaserScan:
    return {
        "header": _header(options),
        "angle_min": float(rays.view.bearings[0]),
        "angle_max": float(rays.view.bearings[-1]),
        "angle_increment": rays.view.step,
        "time_increment": 0.0,
        "scan_time": 0.0,
        "range_min": float(np.floor(rays.view.distances[0] * 100) / 100),
        "range_max": options.range_max_m,
        "ranges": as_list(np.minimum(rays.end.round(3), options.range_max_m)),
        "intensities": [],
    }


def ray_status(rays: Rays) -> list[replies.RayStatus]:
    names = [cast(replies.RayStatus, status.name.lower()) for status in Status]
    return [names[status] for status in rays.status.tolist()]


def occupancy_grid(grid: Grid, options: NavigationOptions) -> replies.OccupancyGrid:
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
        "data": as_list(grid.cells.ravel()),
    }
