"""Each shipped model on real photos that the repository may hold.

The masks are model-labelled, by looking: boxes of left, top, right and bottom, in hundredths of the photo, that
lie wholly within one main class. No model learned from these photos.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from skimage import data as photos

from surface_layout import SurfaceLayout
from surface_layout.models.store import find_models

SUPPORT, VERTICAL, SKY = 1, 2, 3
PHOTOS = {
    "cameraman": (
        lambda: Path(__file__).parents[1] / "docs/photo.jpg",
        {
            SUPPORT: [(70, 52, 100, 75), (80, 75, 100, 100), (32, 75, 44, 100)],
            VERTICAL: [(12, 32, 30, 68), (0, 50, 16, 100), (35, 16, 48, 34), (83, 37, 98, 44)],
            SKY: [(0, 0, 100, 10), (56, 10, 100, 21), (0, 10, 20, 22)],
        },
    ),
    "garage": (
        lambda: photos.stereo_motorcycle()[0],
        {
            SUPPORT: [(0, 90, 75, 100), (0, 66, 14, 90), (14, 82, 40, 90), (50, 80, 68, 90)],
            VERTICAL: [(0, 0, 100, 20), (20, 35, 60, 70), (82, 20, 95, 50), (76, 60, 88, 84)],
        },
    ),
    "launch pad": (
        photos.rocket,
        {
            VERTICAL: [(49, 35, 52, 95), (43, 96, 57, 100), (0, 60, 6, 95), (92, 40, 100, 90)],
            SKY: [(16, 0, 85, 27), (35, 27, 46, 75), (55, 27, 66, 75), (74, 27, 85, 70)],
        },
    ),
}
KNOWN_FAULTS = {
    ("default", "launch pad", VERTICAL): "it takes thin towers at dusk for sky",
    ("fast", "launch pad", VERTICAL): "it takes thin towers at dusk for sky",
}


def mask_of(boxes, shape):
    mask = np.zeros((100, 100), bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask[np.arange(shape[0]) * 100 // shape[0]][:, np.arange(shape[1]) * 100 // shape[1]]


@cache
def maps_of(model, photo):
    return SurfaceLayout(model).label(PHOTOS[photo][0]()).maps()


@pytest.mark.parametrize(("photo", "label"), [(photo, label) for photo in PHOTOS for label in PHOTOS[photo][1]])
@pytest.mark.parametrize("model", find_models())
def test_each_class_is_found_and_only_ground_is_free(model, photo, label):
    maps = maps_of(model, photo)
    inside = mask_of(PHOTOS[photo][1][label], maps.main.shape)
    has_network = model not in ("paper", "similar-scenes")
    free = (maps.confidence["navigable"][inside] >= 192).mean()
    right = (maps.main[inside] == label).mean()
    is_good = right > 0.9 and (free < 0.01 if label != SUPPORT else free > (0.9 if has_network else 0.05))
    if not is_good and (model, photo, label) in KNOWN_FAULTS:
        assert free < 0.01  # no fault may free an obstacle
        pytest.xfail(KNOWN_FAULTS[model, photo, label])
    assert is_good, (right, free)
