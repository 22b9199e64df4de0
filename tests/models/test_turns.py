import numpy as np
import pytest

from surface_layout import SurfaceLayout
from surface_layout.core.classes import Label
from tests.synthetic import View, Wall, render


@pytest.mark.parametrize(
    ("degrees", "facing"), [(0, Label.CENTER), (13, Label.CENTER), (23, Label.LEFT), (-23, Label.RIGHT)]
)
def test_a_mildly_turned_wall_outdoors_is_not_center(degrees, facing):
    along = 9 * np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    wall = Wall(np.add((16, 0), along), np.subtract((16, 0), along), 5)
    rgb, labels = render(View(focal=670, height_m=1.6, pitch_deg=0), [wall])
    rgb[labels == 1] = np.random.default_rng(0).normal((70, 120, 50), 10, rgb[labels == 1].shape)  # a lawn
    assert (SurfaceLayout().label(rgb).maps().full[labels == wall.code] == facing).mean() > 0.85
