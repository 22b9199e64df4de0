import cv2
import numpy as np
import pytest

from surface_layout.core.horizon import Horizon
from surface_layout.geometry.focal_length import estimate_focal_length
from surface_layout.geometry.horizon import estimate_horizon
from surface_layout.geometry.lines import find_lines
from surface_layout.geometry.vanishing import find_vanishing_points
from tests.synthetic import View, Wall, render

CORNER = [Wall((9, 7), (5, 0), 6), Wall((5, 0), (10, -6), 6)]


@pytest.mark.parametrize("degrees", [4, 30, 45, 77, 120])
def test_an_edge_is_found_at_its_angle(degrees):
    y, x = np.indices((240, 320))
    angle = np.radians(degrees)
    across = (y - 119.5) * np.cos(angle) - (x - 159.5) * np.sin(angle)
    lines = find_lines((128 + 80 * across.clip(-1, 1)).astype(np.uint8)[..., None].repeat(3, axis=2))
    assert np.degrees(np.arctan2(*lines.direction[0, ::-1])) % 180 == pytest.approx(degrees, abs=0.1)
    assert abs(lines.equation[0, 2]) < 0.3 / 320


@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (-12, 0), (8, 4), (-5, -6)])
def test_vanishing_points_and_horizon_of_a_corner(pitch, roll):
    view = View(height_m=1.6, pitch_deg=pitch, roll_deg=roll)
    rgb, labels = render(view, CORNER)
    rgb[labels == 1] = 110  # without the paving, which has vanishing points of its own
    points = find_vanishing_points(find_lines(rgb))
    horizon = estimate_horizon(points)
    true_rows = np.abs(view.rays()[:, [0, -1], 2]).argmin(axis=0)
    assert horizon.at(np.array([-0.5, 0.5])) * 640 + 240 == pytest.approx(true_rows, abs=8)
    if pitch == roll == 0:
        for x in (-500 * 7 / 4 / 640, 500 * 6 / 5 / 640):
            assert np.abs(points.position - (x, 0)).max(axis=1).min() < 0.08


def test_without_lines_there_is_only_the_prior():
    points = find_vanishing_points(find_lines(np.zeros((100, 100, 3), np.uint8)))
    assert estimate_horizon(points) is None
    assert estimate_focal_length(points) == pytest.approx(1.05, abs=0.05)
    assert estimate_horizon(points, Horizon(0.1, 0.0, 0.05)).offset == pytest.approx(0.1, abs=0.003)


@pytest.mark.parametrize("focal", [450, 700, 1100])
def test_a_right_angle_gives_the_focal_length(focal):
    rgb = np.full((480, 640, 3), 200, np.uint8)
    for edge, point in ((0, -focal * 4 / 3), (640, focal * 3 / 4)):  # two walls with level stripes meet in the middle
        for row in range(-230, 240, 20):
            end = 16 * edge, round(16 * (240 + row * (1 - (edge - 320) / point)))
            cv2.line(rgb, (16 * 320, 16 * (240 + row)), end, (40, 40, 40), 2, cv2.LINE_AA, shift=4)
    rgb[:, 314:326] = 200
    assert estimate_focal_length(find_vanishing_points(find_lines(rgb))) == pytest.approx(focal / 640, rel=0.08)
