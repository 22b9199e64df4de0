import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from surface_layout.applications import cutout
from surface_layout.errors import PhotoTooLargeError
from surface_layout_client import Client
from tests.synthetic import encode, street, with_twigs


def pixels(png):
    return np.array(Image.open(io.BytesIO(png)))


def test_twigs_stay_out_of_the_sky_and_edges_follow_the_photo(default):
    rgb, labels = street(0, (2000, 1500))
    rgb, twigs = with_twigs(rgb, labels == 7, 3)
    sky, rest, ground = (pixels(default.cutout(rgb, keep=keep)) for keep in ("sky", "vertical,support", "support"))
    assert (sky[twigs] < 128).mean() > 0.95 and (sky[(labels == 7) & ~twigs] > 250).mean() > 0.97
    assert np.abs(sky.astype(int) + rest - 255).mean() < 0.1
    assert ((ground > 127) == (labels == 1)).mean() > 0.997 and ((ground > 5) & (ground < 250)).mean() < 0.01


def test_rgba_is_the_upright_photo_with_its_profile_and_nothing_hidden(server, default, cli):
    rgb, exif = street(0, (1400, 1100))[0], Image.Exif()
    exif[274], profile = 6, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Path("a.png").write_bytes(encode(np.rot90(rgb), exif=exif, icc_profile=profile, compress_level=1))
    png = default.cutout("a.png", invert=True, output="rgba")
    rgba = pixels(png)
    assert Image.open(io.BytesIO(png)).info["icc_profile"] == profile
    assert (rgba[..., 3] == 255 - pixels(default.cutout("a.png"))).all() and rgba[0, 700, 3] == 0
    assert (rgba[..., :3] == rgb * (rgba[..., 3:] > 0)).all()
    with Client(server.url) as client:
        assert client.cutout("a.png", invert=True, output="rgba") == png
    cli("label", "a.png", "--cutout", "--invert", "--output", "rgba")
    assert Path("layouts/a.png/cutout.png").read_bytes() == png


def test_a_cutout_has_a_lower_limit(default):
    with pytest.raises(PhotoTooLargeError, match="65 megapixels"):
        default.cutout(encode(Image.new("L", (10000, 7000)), "JPEG"))


def test_the_kernel_against_whole_arrays():
    rng = np.random.default_rng(0)
    rgb = rng.integers(0, 256, (50, 71, 3), np.uint8)
    fields = (rng.uniform(0, 1, (7, 9, 6)) * (0.002, 0.001, -0.001, 0.5, 0.01, 1)).astype(np.float32)
    *slopes, offset, dimness, near_sky = (cv2.resize(field, (71, 50)) for field in fields.transpose(2, 0, 1))
    value = (((rgb * np.dstack(slopes)).sum(axis=2) + offset - 0.5) * cutout._GAIN + 0.5).clip(0, 1)
    twig = ((0.82 - rgb @ cutout._LUMA * dimness) * 5).clip(0, 1) * near_sky
    assert cutout._enlarge(rgb, fields, False) == pytest.approx(255 * value * (1 - twig), abs=0.6)


def test_the_guided_filter_recovers_a_linear_function_of_colour():
    rgb = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    line = np.array([0.002, -0.001, 0.001, 0.25], np.float32)
    assert cutout._guided_filter(rgb, rgb @ line[:3] + line[3])[5:-5, 5:-5] / line == pytest.approx(1, abs=0.05)


def test_a_popups_texture_is_of_quality_92(default, jpeg):
    glb = default.popup(jpeg)
    texture = Image.open(io.BytesIO(glb[glb.index(b"\xff\xd8\xff\xe0") :]))
    assert texture.quantization == Image.open(io.BytesIO(encode(street()[0], "JPEG", quality=92))).quantization
