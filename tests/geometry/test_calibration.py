import json

import cv2
import numpy as np
import pytest

from surface_layout.errors import OptionError
from surface_layout.geometry.calibration import read_calibration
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
MATRIX, DISTORTION = np.reshape(INFO["K"], (3, 3)).astype(float), np.array([INFO["d"]])
KALIBR = """\
cam0:
  camera_model: pinhole
  distortion_coeffs: [-0.2, 0.05, 1e-05, 0]
  distortion_model: radtan
  intrinsics: [500, 505, 320, 240]
  resolution: [640, 480]
"""
OST = """\
# oST version 5.0 parameters

[image]

width
640

height
480

[front]

camera matrix
500 0 320
0 505 240
0 0 1

distortion
-0.2 0.05 1e-05 0 0
"""


def from_opencv(suffix, **fields):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    usual = {"image_width": 640, "image_height": 480, "camera_matrix": MATRIX, "distortion_coefficients": DISTORTION}
    for name, value in (usual | {"fix_aspect_ratio": 1.0, "dist_coeffs_std_dev": DISTORTION / 9} | fields).items():
        storage.write(name, value)
    return storage.releaseAndGetString().encode()


@pytest.mark.parametrize(
    "content",
    [
        YAML.encode(),
        YAML.replace("\n", "\r\n").encode("utf-8-sig"),
        YAML.encode("utf-16"),
        f"{YAML}---\n".encode(),
        json.dumps(INFO, indent="\t").encode("utf-8-sig"),
        json.dumps(INFO).encode("utf-16"),
        YAML.replace("distortion_model: plumb_bob\n", "").encode(),
        f"%YAML:1.0\n---\n{YAML}".encode("utf-8-sig"),
        *map(from_opencv, (".yml", ".xml", ".json")),
        KALIBR.encode(),
        OST.replace("\n", "\r\n").encode(),
        json.dumps({"image_size": [640, 480], "mtx": MATRIX.tolist(), "dist_coeffs": DISTORTION.tolist()}).encode(),
    ],
    ids=range(14),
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
    assert read_calibration(content.encode(), rectified=True).cx == 219.5
    with pytest.raises(OptionError, match="do_rectify"):
        read_calibration(content.replace('"x_offset"', '"do_rectify": true, "x_offset"').encode(), rectified=True)


def test_each_tools_word_for_a_fisheye():
    files = from_opencv(".xml", fisheye_model=1), KALIBR.replace("radtan", "equidistant").encode()
    assert all(read_calibration(content, rectified=False).fisheye for content in files)


def test_a_camchain_of_two_and_an_uncalibrated_camera():
    with pytest.raises(OptionError, match="cam0, cam1"):
        read_calibration((KALIBR + KALIBR.replace("cam0", "cam1")).encode(), rectified=False)
    with pytest.raises(OptionError, match="Calibrate the camera first"):
        read_calibration(json.dumps({"width": 0, "height": 0, "d": [], "k": [0] * 9}).encode(), rectified=False)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("500.", "0", "camera_matrix .* focal"),
        ("500.", ".nan", "camera_matrix"),
        ("plumb_bob", "fov", "distortion_model"),
        ("plumb_bob", "rational_polynomial", "distortion_coefficients"),
        ("-0.2, 0.05", "-0,2, 0,05, 1", "distortion_coefficients"),
        ("distortion_coefficients", "lens_distortion", "lens_distortion"),
        ("camera_name: front", "k3: 0.1", "k3"),
        ("camera_name: front", "D: [0.1, 0, 0, 0]", "Keep one"),
        ("camera_name: front", "camera_model: omni", "camera_model"),
        ("640\nimage_height: 480", "2560\nimage_height: 1920", "binning"),
        ("image_width: 640\n", "", "image_width"),
        ("image_width: 640", "image_width: [", "neither"),
    ],
)
def test_an_impossible_calibration_names_the_field(old, new, cause):
    with pytest.raises(OptionError, match=cause):
        read_calibration(YAML.replace(old, new).encode(), rectified=False)
