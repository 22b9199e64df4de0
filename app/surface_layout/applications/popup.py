"""Photo pop-up (section 10, Figure 22): ground laid flat, vertical regions stood up on it, and no sky.

Feet are fitted in *level coordinates*, the image of a camera that neither pitches nor rolls:
`across` is y / x and `down` is the camera's height / x. A straight wall's foot is straight there,
and errors are about as large everywhere, which they are not in metres.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from surface_layout.core.arrays import Bools, Floats, Ints
from surface_layout.core.classes import MainLabel
from surface_layout.core.layout import Layout
from surface_layout.errors import OptionError
from surface_layout.geometry.camera import Camera

_MAP_SIDE, _CELL = 640, 4  # feet are found in a map this large, and the mesh has a cell for each 4×4 pixels of it
_FARTHEST = 50  # camera heights: beyond, a pixel's error is a tenth of the distance
_FOLD_TOLERANCE = 0.012  # in level coordinates
_FOOT_BINS = 160


@dataclass(frozen=True)
class Mesh:
    vertices: Floats  # (n, 3) in the ground frame
    texture_points: Floats  # (n, 2): shares of the photo's width and height
    triangles: Ints  # (m, 3), counter-clockwise from the camera


def pop_up(layout: Layout, camera: Camera) -> dict[str, Mesh]:
    """The mesh `ground`, and `walls` if anything stands on it."""
    labels = layout.maps(_MAP_SIDE).main
    height, width = labels.shape
    labels[layout.hidden_at((width, height))] = MainLabel.SKY  # and so left out
    camera = camera.resized((width, height))
    columns, rows = max(2, width // _CELL), max(2, height // _CELL)
    share = np.stack(np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1)), axis=-1).reshape(-1, 2)
    rays = camera.rays_through((share * (width, height) - 0.5).T)

    def at_cells(image: np.ndarray) -> np.ndarray:
        return image[((np.arange(rows) + 0.5) * height / rows).astype(int)][
            :, ((np.arange(columns) + 0.5) * width / columns).astype(int)
        ]

    def mesh(cells: Bools, distance: Floats) -> Mesh:
        row, column = np.nonzero(cells)
        first = row * (columns + 1) + column
        below = first + columns + 1
        corners = np.column_stack([first, below, first + 1, first + 1, below, below + 1]).reshape(-1, 3)
        used, triangles = np.unique(corners, return_inverse=True)
        vertices = (rays[:, used] * distance[used]).T + (0, 0, camera.pose.height_m)
        return Mesh(vertices, share[used], triangles.reshape(-1, 3))

    to_ground = camera.pose.height_m / np.maximum(-rays[2], 1 / _FARTHEST)
    ground = (at_cells(labels) == MainLabel.SUPPORT) & (rays[2].reshape(rows + 1, -1)[1:, 1:] < 0)
    if not layout.shows_scene or ground.mean() < 0.005:
        raise OptionError("The photo shows no ground below the horizon, and a pop-up has nothing to stand on.")
    meshes = {"ground": mesh(ground, to_ground)}

    _, regions = cv2.connectedComponents((labels == MainLabel.VERTICAL).view(np.uint8), connectivity=4)
    cells, walls = at_cells(regions), []
    # The bottom edge hides a foot, which is then taken to be at the nearest.
    on_ground = np.vstack([labels[1:] == MainLabel.SUPPORT, np.ones(width, bool)])
    foot_y, foot_x = np.nonzero((labels == MainLabel.VERTICAL) & on_ground)
    for region in np.flatnonzero(np.bincount(cells.ravel())[1:] >= 4) + 1:
        own = regions[foot_y, foot_x] == region
        feet = camera.rays_through(np.array([foot_x[own], foot_y[own] + 0.5])) if own.any() else np.zeros((3, 0))
        across, down = fit_foot(*_level(feet))
        distance = camera.pose.height_m / np.interp(_level(rays)[0], across, down) / np.maximum(rays[0], 0.1)
        walls.append(mesh(cells == region, np.minimum(distance, to_ground)))
    if walls:
        first = np.cumsum([0, *(len(wall.vertices) for wall in walls)])
        meshes["walls"] = Mesh(
            np.vstack([wall.vertices for wall in walls]),
            np.vstack([wall.texture_points for wall in walls]),
            np.vstack([wall.triangles + first[i] for i, wall in enumerate(walls)]),
        )
    return meshes


def _level(rays: Floats) -> tuple[Floats, Floats]:
    forward = np.maximum(rays[0], 0.1)
    return rays[1] / forward, -rays[2] / forward


def fit_foot(across: Floats, down: Floats) -> tuple[Floats, Floats]:
    """The corners of a polyline through a region's feet. A region with none stands at the back."""
    if not len(across):
        return np.zeros(1), np.full(1, 1 / _FARTHEST)
    # Of feet on one bearing the nearest counts; the others are patches of support seen within the region.
    bins = np.floor(across * _FOOT_BINS).astype(int)
    order = np.lexsort((-down, bins))
    nearest = order[np.unique(bins[order], return_index=True)[1]]
    across, down = across[nearest], np.median(sliding_window_view(np.pad(down[nearest], 5, "edge"), 11), axis=1)
    outline = np.column_stack([across, down]).astype(np.float32)
    corners = np.unique(cv2.approxPolyDP(outline, _FOLD_TOLERANCE, closed=False).reshape(-1, 2)[:, 0]).astype(float)
    hats = np.column_stack([np.interp(across, corners, one) for one in np.eye(len(corners))])
    return corners, np.linalg.lstsq(hats, down)[0].clip(1 / _FARTHEST)
