from dataclasses import replace

import numpy as np
import pytest

from surface_layout.core.horizon import Horizon
from surface_layout.core.layout import Layout
from surface_layout.geometry.camera import pose_from_horizon
from surface_layout.navigation.contours import find_contours
from surface_layout.navigation.ground import Ground
from surface_layout.navigation.rays import Status, view_ground
from surface_layout.training.data import codes
from tests.synthetic import LENSES, View, Wall, camera_of, distance_to, render, true_layout

BOX = Wall((2, 0.3), (2, 0.8), 0.4, codes.SOLID)  # on the left
ROOM = [Wall((4, 3), (4, -3)), Wall((0, 3), (4, 3)), Wall((0, -3), (4, -3)), BOX]


def seen(view, walls, range_max_m=10):
    return Ground.scan(true_layout(render(view, walls)[1]), camera_of(view), range_max_m)


def cell(grid, x, y):
    return grid.cells[int((y - grid.origin[1]) // grid.resolution), int((x - grid.origin[0]) // grid.resolution)]


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize(("pitch", "roll"), [(10, 0), (25, 8), (15, -12)])
def test_ranges_are_right_within_two_percent_or_a_cell(lens, pitch, roll):
    rays = seen(View(pitch_deg=pitch, roll_deg=roll, **LENSES[lens]), ROOM).rays
    bearings = rays.view.bearings
    near = [
        np.min([distance_to(w, np.cos(bearings + d), np.sin(bearings + d))[0] for w in ROOM], axis=0)
        for d in (-0.005, 0, 0.005)
    ]
    truth = np.clip(near, rays.start, 99)  # a ray that grazes the box's edge may end anywhere between it and the wall
    hits = rays.status == Status.OBSTACLE
    assert hits.sum() > 200
    slack = np.maximum(0.02 * truth, 0.05)
    assert ((truth - slack).min(axis=0) <= rays.end)[hits].all() and (rays.end <= (truth + slack).max(axis=0))[
        hits
    ].all()
    assert (rays.end <= 1.02 * truth.max(axis=0))[rays.status == Status.CLEAR].all()
    at_box = bearings[hits & (np.abs(rays.points()[:, 0] - 2) < 0.05) & (np.abs(bearings) < 0.7)]
    assert [at_box.min(), at_box.max()] == pytest.approx(np.arctan([0.15, 0.4]), abs=0.01)


def test_ground_outside_the_view_is_not_folded_into_it():
    view = View(distortion=[-0.2, 0, 0, 0, 0], focal=600.0, pitch_deg=20)
    assert np.degrees(np.abs(seen(view, []).rays.view.bearings).max()) < 45


@pytest.mark.parametrize("lens", LENSES)
def test_the_fan_of_pixels_is_each_ground_point_projected(lens):
    camera = camera_of(View(pitch_deg=17.3, roll_deg=-4, **LENSES[lens]))
    view = view_ground(camera, (640, 480), 10)
    u, v = np.rint(
        camera.pixels_of(*(np.outer(axis(view.bearings), view.distances).ravel() for axis in (np.cos, np.sin)))
    )
    expected = np.where((u >= 0) & (u < 640) & (v >= 0) & (v < 480), v * 640 + u, -1)
    assert (view.pixel.ravel() == expected).mean() > 0.9999 and (expected >= 0).mean() > 0.5


def test_the_grid_marks_feet_and_knows_nothing_behind_them():
    grid = seen(View(pitch_deg=20), ROOM).grid(0.05)
    assert set(np.unique(grid.cells)) == {-1, 0, 100}
    assert 100 in (cell(grid, 1.98, 0.55), cell(grid, 2.02, 0.55))
    assert [cell(grid, 2.02, -0.55), cell(grid, 1.8, 0.5), cell(grid, 3.5, 0)] == [0, 0, 0]
    assert [
        cell(grid, 2.3, 0.6),
        cell(grid, 3.5, 0.95),
        cell(grid, 4.5, 0),
        cell(grid, 0.3, 0),
        cell(grid, 1.2, 2),
    ] == [-1] * 5


def test_every_free_cell_is_wholly_free_ground():
    grid = seen(View(pitch_deg=20, roll_deg=5), ROOM).grid(0.05)
    row, column = np.nonzero(grid.cells == 0)
    for dx, dy in np.ndindex(2, 2):
        x, y = grid.origin[0] + (column + dx) * 0.05, grid.origin[1] + (row + dy) * 0.05
        assert np.min([distance_to(wall, x, y)[0] for wall in ROOM]) > 0.99


def test_an_obstacle_that_hides_the_nearest_ground_is_an_obstacle_there():
    rays = seen(View(), [Wall((0.5, 2), (0.5, -2))]).rays
    assert (rays.status == Status.OBSTACLE).all() and (rays.end == rays.start).all()


def test_open_ground_is_clear_to_the_limit_and_all_round_from_above():
    ahead = seen(View(), [], range_max_m=5).rays
    assert (ahead.status[5:-5] == Status.CLEAR).all() and ahead.end[len(ahead.end) // 2] == pytest.approx(5)
    below = seen(View(pitch_deg=90), [])
    assert np.ptp(below.rays.view.bearings) > 6.27 and cell(below.grid(0.05), -0.2, 0.01) == 0


def test_a_mask_leaves_out_the_bonnet():
    view, bonnet = View(pitch_deg=20), np.zeros((480, 640), bool)
    bonnet[400:] = True
    labels = np.where(bonnet, codes.SOLID, render(view, ROOM)[1])
    layout = replace(true_layout(labels), hidden=bonnet)
    rays = Ground.scan(layout, camera_of(view), 10).rays
    middle = np.abs(rays.view.bearings).argmin()
    assert rays.end[middle] == pytest.approx(4, abs=0.05)
    assert rays.start[middle] == pytest.approx(1 / np.tan(np.radians(20) + np.arctan(160 / 500)), abs=0.01)
    assert find_contours(layout)[0].boundary[320, 1] < 200


def test_doubtful_ground_is_never_free_and_graded_costs_rank_it():
    view = View(pitch_deg=20)
    layout = true_layout(
        render(view, [Wall((4, 3), (4, 0), code=codes.POROUS), Wall((4, 0), (4, -3), code=codes.SOLID)])[1]
    )
    band = layout.surfaces[:, 230:270]  # about 2.3 to 2.9 m
    band[0], band[6] = 0.6, 0.4
    ground = Ground.scan(layout, camera_of(view), 10)
    assert np.nanmax(ground.rays.points()[:, 0]) < 2.35
    assert cell(ground.grid(0.05), 2.6, 0) == cell(ground.grid(0.05), 3.5, 0) == -1
    grid = ground.grid(0.05, graded=True)
    assert [cell(grid, 2, 0), cell(grid, 2.6, 0)] == [0, 33]
    assert [max(cell(grid, x, y) for x in (3.98, 4.02)) for y in (0.5, -0.5)] == [90, 100]


def test_doubt_just_before_an_obstacle_does_not_leave_it_unmarked():
    view = View(pitch_deg=20)
    layout = true_layout(render(view, [Wall((2.6, 3), (2.6, -3))])[1])
    layout.surfaces[0, 265:270], layout.surfaces[6, 265:270] = 0.6, 0.4  # at about 2.3 m, with sure ground behind it
    rays = Ground.scan(layout, camera_of(view), 10).rays
    ahead = np.abs(rays.view.bearings) < 0.4
    assert (rays.status[ahead] == Status.OBSTACLE).all() and rays.points()[ahead, 0] == pytest.approx(2.32, abs=0.05)


def test_pose_from_the_horizon():
    view = View(pitch_deg=12, roll_deg=-7)
    left, right = (np.abs(view.rays()[:, [0, -1], 2]).argmin(axis=0) + 0.5 - 240) / 640
    layout = Layout(np.zeros((8, 1, 1)), view.size, Horizon((left + right) / 2, right - left, 0.01))
    pose = pose_from_horizon(camera_of(view).lens, 1.0, layout)
    assert [pose.pitch_deg, pose.roll_deg] == pytest.approx([12, -7], abs=0.15)


def test_contours_stop_at_the_first_obstacle_and_keep_holes():
    labels = np.full((10, 8), codes.GROUND)
    labels[:2], labels[5, 3], labels[9, 6] = codes.SKY, codes.SOLID, codes.OTHER_SUPPORT
    (contour, *_), (plain, *_) = (find_contours(true_layout(labels), surface) for surface in ("navigable", "support"))
    assert contour.boundary.tolist() == [[x, y] for x, y in enumerate([2, 2, 2, 6, 2, 2, 10, 2])]
    assert plain.boundary[6, 1] == 2
    assert [len(polygon.holes) for polygon in contour.polygons] == [1]
