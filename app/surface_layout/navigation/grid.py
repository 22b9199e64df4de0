"""An occupancy grid from rays: what they crossed is free, where they stopped is occupied, the rest is unknown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surface_layout.core.arrays import Floats, Ints, kernel
from surface_layout.navigation.rays import Rays, Status

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
POROUS = 90  # "a vehicle may be able to drive through porous objects, but avoidance would be preferred"


@dataclass(frozen=True)
class Grid:
    cells: Ints  # (rows along y, columns along x), int8
    origin: tuple[float, float]  # the corner of cell (0, 0) with the least x and y
    resolution: float


def build_grid(bands: Sequence[tuple[Rays, int]], foot_costs: Ints, resolution: float) -> Grid:
    """`bands` pairs the rays of ever lower levels with the cost of what they cross. The last band's feet are marked."""
    rays = bands[-1][0]
    view = rays.view
    reach = view.distances[-1] * np.array([np.cos(view.bearings), np.sin(view.bearings)])
    low = np.floor(np.minimum(reach.min(axis=1), 0) / resolution).astype(int)
    high = np.floor(np.maximum(reach.max(axis=1), 0) / resolution).astype(int) + 1
    cells = np.full((high[1] - low[1], high[0] - low[0]), UNKNOWN, np.int8)

    obstacle = rays.status == Status.OBSTACLE
    starts, ends = np.array([band.start for band, _ in bands]), np.array([band.end for band, _ in bands])
    costs, feet = np.array([cost for _, cost in bands]), np.where(obstacle, foot_costs, UNKNOWN)
    _fill(cells, low[0], low[1], resolution, view.bearings[0], view.step, starts, ends, costs, feet)
    column, row = (np.floor(rays.points()[obstacle] / resolution).astype(int) - low).T
    np.maximum.at(cells.reshape(-1), row * cells.shape[1] + column, foot_costs[obstacle].astype(np.int8))
    return Grid(cells, (round(float(low[0] * resolution), 6), round(float(low[1] * resolution), 6)), resolution)


@kernel
def _fill(
    cells: Ints,
    first_column: int,
    first_row: int,
    resolution: float,
    first_bearing: float,
    step: float,
    starts: Floats,
    ends: Floats,
    costs: Ints,
    feet: Ints,
) -> None:
    """A cell gets a band's cost only if every ray over it crosses all of it."""
    count, half = len(feet), resolution / math.sqrt(2)
    all_round = count * step > 2 * math.pi - step / 2
    nearest_seen, farthest_seen = np.nanmin(starts) - resolution, np.nanmax(ends) + resolution
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            x, y = (first_column + column + 0.5) * resolution, (first_row + row + 0.5) * resolution
            distance = math.sqrt(x * x + y * y)
            if not nearest_seen <= distance <= farthest_seen:  # most cells are spared the arctangent
                continue
            middle, width = (math.atan2(y, x) - first_bearing) / step, min(half / distance, 1.0) / step
            first, last = math.floor(middle - width), math.ceil(middle + width)
            if not all_round and (first < 0 or last >= count):
                continue
            for band in range(len(costs)):
                ray = first
                while (
                    ray <= last and starts[band, ray % count] <= distance - half <= ends[band, ray % count] - 2 * half
                ):
                    ray += 1
                if ray > last:
                    cells[row, column] = costs[band]
                    break
            # Far away, cells are narrower than rays, and marking the rays' ends alone would leave gaps.
            nearest = round(middle) % count
            if abs(ends[-1, nearest] - distance) <= resolution / 2:
                cells[row, column] = max(cells[row, column], feet[nearest])
