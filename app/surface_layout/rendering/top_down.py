"""An occupancy grid as files: for Nav2's map_server, and as a picture."""

import cv2
import numpy as np
import yaml

from surface_layout.navigation.grid import FREE, UNKNOWN
from surface_layout.rendering.png import encode_png
from surface_layout_client.replies import OccupancyGrid

_PICTURE_SIDE = 800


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
        "top_down.png": _picture(cells, info["resolution"], origin["x"], origin["y"]),
    }


def _picture(cells: np.ndarray, resolution: float, x: float, y: float) -> bytes:
    """Forward is up and left is left, with a ring at each metre."""
    zoom = max(1, _PICTURE_SIDE // max(cells.shape))
    turned = cells.T[::-1, ::-1].repeat(zoom, axis=0).repeat(zoom, axis=1)
    grey = np.where(turned == UNKNOWN, 190, 255 - turned * 2.55).astype(np.uint8)
    picture = np.asarray(cv2.cvtColor(np.ascontiguousarray(grey), cv2.COLOR_GRAY2RGB), np.uint8)
    metre = zoom / resolution
    camera = round(picture.shape[1] + y * metre), round(picture.shape[0] + x * metre)
    for distance in range(1, int(max(picture.shape) / metre) + 1):
        radius = round(distance * metre)
        cv2.circle(picture, camera, radius, (86, 140, 200), 1, cv2.LINE_AA)
        cv2.putText(picture, f"{distance} m", (camera[0] + 4, camera[1] - radius + 14), 0, 0.4, (0, 70, 140), 1)
    cv2.circle(picture, camera, 6, (0, 70, 140), -1, cv2.LINE_AA)
    return encode_png(picture)
