"""How far the ground is free along each bearing."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np

from surface_layout.core.arrays import Bools, Bytes, Floats, Ints, kernel
from surface_layout.core.resampling import Size
from surface_layout.errors import OptionError
from surface_layout.geometry.camera import Camera
from surface_layout.geometry.lens import project_units
from surface_layout.navigation.contours import threshold

_WIDEST_STEP = math.radians(0.25)
_CLOSE_BEHIND_M = 0.5
_MOST_RAYS, _MOST_SAMPLES = 2048, 2048


class Status(IntEnum):
    UNKNOWN = 0
    CLEAR = 1
    OBSTACLE = 2


@dataclass(frozen=True)
class GroundView:
    """Where a fan of ground points falls in a map. It depends on the camera alone."""

    bearings: Floats  # (rays,): radians, counter-clockwise from straight ahead, in equal steps
    distances: Floats  # (samples,): metres, about a pixel apart in the map
    pixel: Ints  # (rays, samples): index into the flattened map, or -1 out of view

    @property
    def step(self) -> float:
        return float(self.bearings[1] - self.bearings[0])


@dataclass(frozen=True)
class Rays:
    view: GroundView
    status: Ints
    start: Floats  # the nearest visible ground; NaN if there is none
    end: Floats  # the obstacle, or how far ground was seen free; NaN if unknown
    foot: Ints  # the map pixel just inside an obstacle

    def points(self) -> Floats:
        """(rays, 2): x and y of each end."""
        return np.column_stack([np.cos(self.view.bearings), np.sin(self.view.bearings)]) * self.end[:, None]


@lru_cache(maxsize=4)
def view_ground(camera: Camera, map_size: Size, range_max: float) -> GroundView:
    camera = camera.resized(map_size)
    # Steps are even in the angle from straight down, as pixels nearly are. A coarse fan finds the bounds.
    farthest, coarse = math.atan2(range_max, camera.pose.height_m), math.radians(1.5)
    bearings, tilts = np.arange(-120, 120) * coarse, np.linspace(0, farthest, 61)
    seen = _pixels(camera, bearings, tilts) >= 0
    if not seen.any():
        raise OptionError(
            f"pitch_deg: no ground within {range_max:g} m is in view from a height of {camera.pose.height_m:g} m "
            f"at a pitch of {camera.pose.pitch_deg:g}°. Positive pitch looks down; range_max_m sets the distance."
        )
    bearings, tilts = bearings[seen.any(axis=1)], tilts[seen.any(axis=0)]
    first, last = max(-math.pi, bearings[0] - 2 * coarse), min(math.pi, bearings[-1] + 2 * coarse)
    nearest = max(0.0, tilts[0] - 2 * coarse)

    pixel_angle = 1 / max(camera.lens.fx, camera.lens.fy)
    # Rays are as close as the method's working pixels, so that a pole cannot slip between two.
    step = max(min(_WIDEST_STEP, pixel_angle * max(map_size) / 280), (last - first) / _MOST_RAYS)
    bearings = np.arange(math.ceil(first / step), math.ceil(last / step)) * step
    count = min(_MOST_SAMPLES, int((farthest - nearest) / min(pixel_angle, 1 / 400)) + 2)
    tilts = np.linspace(nearest, farthest, count)
    pixel = _pixels(camera, bearings, tilts)
    used = np.flatnonzero(pixel.max(axis=1) >= 0)
    rays = slice(used[0], used[-1] + 1) if len(used) > 1 else slice(None)
    return GroundView(bearings[rays], camera.pose.height_m * np.tan(tilts), pixel[rays])


def _pixels(camera: Camera, bearings: Floats, tilts: Floats) -> Ints:
    turn = camera.lens.rotation @ camera.pose.rotation.T
    headings = np.column_stack([np.cos(bearings), np.sin(bearings)]) @ turn[:, :2].T
    return _fan(headings, -turn[:, 2], np.sin(tilts), np.cos(tilts), *camera.lens.optics, *camera.lens.size)


@kernel
def _fan(
    headings: Floats,
    down: Floats,
    sines: Floats,
    cosines: Floats,
    scales: Floats,
    terms: Floats,
    sensor: Floats,
    width: int,
    height: int,
) -> Ints:
    """Straight from the lens, and quick enough for a pitch that changes with every frame."""
    count = len(sines)
    pixel, units, found = np.empty((len(headings), count), np.int32), np.empty((3, count)), np.empty((2, count))
    for ray in range(len(headings)):
        for axis in range(3):
            along, across, row = headings[ray, axis], down[axis], units[axis]
            for i in range(count):
                row[i] = along * sines[i] + across * cosines[i]
        project_units(units, scales, terms, sensor, found)
        at = pixel[ray]
        for i in range(count):
            u, v = np.rint(found[0, i]), np.rint(found[1, i])
            at[i] = v * width + u if (u >= 0) & (u < width) & (v >= 0) & (v < height) else -1.0
    return pixel


def cast_rays(view: GroundView, confidence: Bytes, hidden: Bools, level: float) -> Rays:
    """Ground is free while `confidence` is at least `level`. `hidden` pixels count as out of view."""
    free_from, blocked_below = threshold(level), threshold(min(level, 0.5))
    return Rays(view, *_walk(view.pixel, view.distances, confidence.ravel(), hidden.ravel(), free_from, blocked_below))


@kernel
def _walk(
    pixel: Ints, distances: Floats, confidence: Bytes, hidden: Bools, free_from: int, blocked_below: int
) -> tuple[Ints, Floats, Floats, Ints]:
    rays, samples = pixel.shape
    status, foot = np.zeros(rays, np.int8), np.zeros(rays, np.int32)
    start, end = np.full(rays, np.nan), np.full(rays, np.nan)
    for ray in range(rays):
        at = pixel[ray]
        first = 0
        while first < samples and (at[first] < 0 or hidden[at[first]]):
            first += 1
        last = first
        while last < samples and at[last] >= 0 and not hidden[at[last]]:
            last += 1
        if first == last:
            continue
        start[ray] = distances[first]
        stop = first
        while stop < last and confidence[at[stop]] >= free_from:
            stop += 1
        # Doubt ends the free run either way. It is an obstacle if it deepens into one, or one stands close behind.
        probe = stop
        while probe < last and confidence[at[probe]] >= blocked_below:
            if confidence[at[probe]] >= free_from and distances[probe] > distances[stop] + _CLOSE_BEHIND_M:
                break
            probe += 1
        if probe < last and confidence[at[probe]] < blocked_below:
            status[ray], foot[ray] = Status.OBSTACLE.value, at[min(probe + 4, last - 1)]
            end[ray] = (distances[max(stop - 1, first)] + distances[stop]) / 2
        elif stop > first:
            status[ray], end[ray] = Status.CLEAR.value, distances[stop - 1]
    return status, start, end, foot
