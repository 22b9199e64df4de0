"""An occupancy grid as the files of Nav2's map_server."""

import numpy as np
import yaml

from surface_layout.navigation.grid import FREE, UNKNOWN
from surface_layout_client.replies import OccupancyGrid


def grid_files(grid: OccupancyGrid) -> dict[str, bytes]:
    info = grid["info"]
    cells = np.reshape(grid["data"], (info["height"], info["width"]))
    origin = info["origin"]["position"]
    # map_server knows three kinds of cell, so a graded cost must not come out as free.
    grey = np.select([cells == FREE, cells == UNKNOWN], [254, 205], 0).astype(np.uint8)
    settings = {
        "image": "map.pgm",
        "mode": "trinary",
        "resolution": info["resolution"],
        "origin": [origin["x"], origin["y"], 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,  # just under the grey of "unknown"
    }
    return {
        # An image's first row is its top, and a grid's is its least y.
        "map.pgm": b"P5\n%d %d\n255\n" % (info["width"], info["height"]) + grey[::-1].tobytes(),
        "map.yaml": yaml.safe_dump(settings, sort_keys=False, default_flow_style=None).encode(),
    }
