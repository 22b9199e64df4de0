from dataclasses import replace

import cv2
import numpy as np
import pytest

from surface_layout.geometry.lens import Lens
from tests.synthetic import LENSES, View, camera_of

POINTS = np.random.default_rng(0).uniform((-0.6, -0.5, 1), (0.6, 0.5, 2), (200, 1, 3))


@pytest.mark.parametrize("name", LENSES)
def test_projection_equals_opencvs_and_has_an_inverse(name):
    view, points = View(**LENSES[name]), POINTS[:, 0].T
    lens, project = camera_of(view).lens, cv2.fisheye.projectPoints if name == "equidistant" else cv2.projectPoints
    expected = project(POINTS, np.zeros(3), np.zeros(3), view.matrix, np.array(view.distortion))[0].reshape(-1, 2).T
    assert lens.project(points) == pytest.approx(expected, abs=2e-3)
    assert lens.directions(expected) == pytest.approx(points / np.linalg.norm(points, axis=0), abs=1e-5)


def test_skew_is_opencvs_alpha():
    view = View(**LENSES["equidistant"])
    arguments = POINTS, np.zeros(3), np.zeros(3), view.matrix, np.array(view.distortion)
    expected = cv2.fisheye.projectPoints(*arguments, alpha=0.02)[0].reshape(-1, 2).T
    assert replace(camera_of(view).lens, skew=0.02).project(POINTS[:, 0].T) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("gap", [1e-5, -1e-3, 4e-3])
def test_a_blip_in_a_rational_model_does_not_cut_off_the_view(gap):
    """Above and below, a root at 39° that all but cancels; without them, the factor is 1 / (1 + 0.2 r²)."""
    above, below = -1 / 0.66, -1 / (0.66 + gap)
    lens = Lens((640, 480), 250, 250, 320, 240, distortion=(above, 0, 0, 0, 0, below + 0.2, 0.2 * below, 0))
    across = np.tan(np.radians(np.arange(0, 55, 0.05)))
    found = lens.project(np.array([across, 0 * across, 1 + 0 * across]))[0]
    assert found == pytest.approx(320 + 250 * across / (1 + 0.2 * across**2), abs=1 + 4000 * abs(gap))
