"""What a robot makes of a frame: its free ground and its scan, beside the same scan from above."""

import cv2
import numpy as np

from surface_layout.core.arrays import Bools, Bytes
from surface_layout.core.resampling import resize, size_of
from surface_layout.navigation.rays import Rays, Status

_FREE, _OBSTACLE, _UNKNOWN, _INK = (40, 210, 90), (235, 40, 40), (205, 205, 205), (0, 60, 120)
_LEAST_HEIGHT = 360  # a small frame is enlarged, so that the numbers can be read


def draw_robot_view(rgb: Bytes, free: Bools, rays: Rays | None) -> Bytes:
    """`free` is at the size of the map that the rays were cast in."""
    (width, height), reached = size_of(free), free if rays is None else free & _crossed(rays, free.shape)
    zoom = max(1.0, _LEAST_HEIGHT / max(height, width / 4))
    size = round(width * zoom), round(height * zoom)
    frame = resize(rgb, size).copy()
    tinted = cv2.addWeighted(frame, 0.55, np.full_like(frame, _FREE), 0.45, 0)
    cv2.copyTo(tinted, cv2.resize(reached.view(np.uint8), size, interpolation=cv2.INTER_NEAREST), frame)
    if rays is None:
        return frame
    hit = np.flatnonzero(rays.status == Status.OBSTACLE)
    at = rays.view.pixel[hit, np.searchsorted(rays.view.distances, rays.end[hit] - 1e-9)]
    _dots(frame, (np.column_stack([at % width, at // width]) + 0.5) * zoom)
    return np.hstack([frame, draw_from_above(rays, size[1])])


def _crossed(rays: Rays, shape: tuple[int, ...]) -> Bools:
    """The pixels on the free part of any ray. Floor behind an obstacle is not among them."""
    crossed = np.zeros(shape, np.uint8)
    pixels = rays.view.pixel[(rays.view.distances >= rays.start[:, None]) & (rays.view.distances <= rays.end[:, None])]
    crossed.ravel()[pixels[pixels >= 0]] = 1
    gap = 2 * (max(shape) // 200) + 3  # between neighbouring rays
    return np.asarray(cv2.morphologyEx(crossed, cv2.MORPH_CLOSE, np.ones((gap, gap), np.uint8)), bool)


def draw_from_above(rays: Rays, side: int) -> Bytes:
    """Forward is up. The scale depends on the camera alone, so that it holds still in a video."""
    view = rays.view
    nearest = view.distances[(view.pixel >= 0).any(axis=0).argmax()]
    reach = min(view.distances[-1] + 1e-6, next((one for one in (2, 3, 5, 10, 20) if one >= 8 * nearest), 50))
    ring = 0.5 if reach <= 3 else 1 if reach <= 6 else 2 if reach <= 12 else 10 if reach > 25 else 5
    directions = -np.column_stack([np.sin(view.bearings), np.cos(view.bearings)])
    metre = 0.92 * side / (reach * (1 + max(0.0, directions[:, 1].max())))
    camera = np.array([side / 2, 0.03 * side + reach * metre])
    starts, ends = (camera + directions * metre * distances[:, None] for distances in (rays.start, rays.end))

    picture = np.full((side, side, 3), _UNKNOWN, np.uint8)
    shorter = np.minimum(rays.end[1:], rays.end[:-1])  # between two rays, only what both found free
    for i in np.flatnonzero(shorter > np.maximum(rays.start[1:], rays.start[:-1])):
        far = camera + directions[i : i + 2] * metre * shorter[i]
        cv2.fillConvexPoly(picture, np.vstack([starts[i : i + 2], far[::-1]]).round().astype(np.int32), _FREE)
    x, y = camera.round().astype(int).tolist()
    for distance in np.arange(1, int(reach / ring) + 1) * ring:
        cv2.circle(picture, (x, y), round(distance * metre), _INK, 1, cv2.LINE_AA)
        place = x + 4, y - round(distance * metre) + 16
        cv2.putText(picture, f"{distance:g} m", place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, _INK, 1, cv2.LINE_AA)
    _dots(picture, ends[rays.status == Status.OBSTACLE])
    cv2.circle(picture, (x, y), 6, _INK, -1, cv2.LINE_AA)
    return picture


def _dots(picture: Bytes, points: np.ndarray) -> None:
    for x, y in points.astype(int).tolist():
        cv2.circle(picture, (x, y), max(2, len(picture) // 240), _OBSTACLE, -1)
