import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from surface_layout.core.photo import Photo
from surface_layout.navigation.mask import read_mask
from tests.synthetic import encode

BONNET = np.indices((240, 320))[0] >= 200
WHITE = BONNET * np.uint8(255)


@pytest.mark.parametrize(
    "pixels",
    [BONNET, BONNET.astype(np.uint8), *(BONNET * np.uint16(one) for one in (1, 255, 65535))]
    + [np.dstack([np.full_like(WHITE, paint), WHITE]) for paint in (0, 255)],
)
def test_every_form_of_a_mask(pixels):
    assert (read_mask(encode(pixels), Photo(WHITE, (320, 240)), (320, 240), 1) == BONNET).all()


def test_a_black_mask_hides_nothing():
    assert not read_mask(encode(0 * WHITE), Photo(WHITE, (320, 240)), (320, 240), 1).any()


def test_a_mask_applies_to_every_output(cli, jpeg, default):
    Path("a.jpg").write_bytes(jpeg)
    Path("mask.png").write_bytes(encode(BONNET))
    cli("label", "a.jpg", "--mask", "mask.png", "--include", "confidence,labels,contours,terrain")
    for name, expected in {"confidence_navigable": 0, "confidence_solid": 255, "labels_full": 6, "terrain": 0}.items():
        with Image.open(f"layouts/a.jpg/{name}.png") as image:
            assert (np.array(image)[200:] == expected).all() and np.array(image)[195, 160] != expected
    (polygon,) = json.loads(Path("layouts/a.jpg/layout.json").read_text())["contours"][0]["polygons"]
    assert max(y for _, y in polygon["outer"]) == 199
    assert len(default.popup(jpeg, mask=WHITE)) < len(default.popup(jpeg))
