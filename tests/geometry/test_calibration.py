import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from surface_layout.errors import OptionError
from surface_layout.geometry.calibration import read_calibration
from surface_layout_client.ros.mount import Mount
from tests.synthetic import View

YAML = """\
image_width: 640
image_height: 480
camera_name: front
camera_matrix:
  rows: 3
  cols: 3
  data: [500., 0., 320.,
         0., 505., 240., 0., 0., 1.]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 1e-05, 0, 0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1, 0, 0, 0, 1, 0, 0, 0, 1]
projection_matrix:
  rows: 3
  cols: 4
  data: [450, 0, 321, 0, 0, 470, 239, 0, 0, 0, 1, 0]
"""
INFO = View().camera_info() | {"K": [500, 0, 320, 0, 505, 240, 0, 0, 1], "d": [-0.2, 0.05, 1e-05, 0, 0]}
del INFO["k"]


@pytest.mark.parametrize(
    "content",
    [
        YAML.encode(),
        YAML.replace("\n", "\r\n").encode("utf-8-sig"),
        YAML.encode("utf-16"),
        f"{YAML}---\n".encode(),
        json.dumps(INFO, indent="\t").encode("utf-8-sig"),
        json.dumps(INFO).encode("utf-16"),
    ],
)
def test_every_form_gives_the_same_lens(content):
    lens = read_calibration(content, rectified=False)
    assert (lens.size, lens.fx, lens.fy, lens.cx, lens.distortion) == ((640, 480), 500, 505, 320, (-0.2, 0.05, 1e-05))


def test_rectified_and_smaller_frames():
    lens = read_calibration(YAML.encode(), rectified=True).resized((320, 240))
    assert (lens.fx, lens.fy, lens.cx, lens.cy, lens.distortion) == (225, 235, 160.25, 119.25, ())


def test_a_region_of_interest_moves_the_centre():
    content = json.dumps(INFO | {"roi": {"x_offset": 100, "y_offset": 40, "width": 400, "height": 400}})
    lens = read_calibration(content.encode(), rectified=False)
    assert (lens.size, lens.cx, lens.cy) == ((400, 400), 220, 200)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("500.", "0", "camera_matrix .* focal"),
        ("500.", ".nan", "camera_matrix"),
        ("plumb_bob", "fov", "distortion_model"),
        ("plumb_bob", "rational_polynomial", "distortion_coefficients"),
        ("-0.2, 0.05", "-0,2, 0,05, 1", "distortion_coefficients"),
        ("image_width: 640\n", "", "image_width"),
        ("image_width: 640", "image_width: [", "neither"),
    ],
)
def test_an_impossible_calibration_names_the_field(old, new, cause):
    with pytest.raises(OptionError, match=cause):
        read_calibration(YAML.replace(old, new).encode(), rectified=False)


def test_the_mount_from_a_transform():
    optical = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
    turn = Rotation.from_euler("xyz", [4, 17, 30], degrees=True) * optical
    found = Mount.of((0.2, 0.1, 0.6), tuple(turn.as_quat()))
    assert (found.height_m, found.pitch_deg, found.roll_deg, np.degrees(found.yaw)) == pytest.approx((0.6, 17, 4, 30))
