import importlib.util
import io
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from surface_layout.core.photo import read_photo
from surface_layout.errors import PhotoError
from surface_layout.rendering.png import encode_png
from tests.synthetic import encode

STORED_AS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


@pytest.fixture(scope="module")
def clean(motorcycle):
    return Image.fromarray(motorcycle).resize((96, 64))


def assert_reads_as(content, expected, tolerance=4):
    photo = read_photo(content)
    assert photo.size == expected.size
    assert np.abs(photo.rgb.astype(int) - expected.convert("RGB")).mean() <= tolerance


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_every_orientation_comes_out_upright(clean, kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    settings = {} if kind == "TIFF" else {"quality": 98}
    assert_reads_as(
        encode(clean.transpose(Image.Transpose[STORED_AS[orientation]]), kind, exif=exif, **settings), clean, 6
    )


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("JPEG", "CMYK"),
        ("JPEG", "L"),
        ("PNG", "P"),
        ("PNG", "LA"),
        ("PNG", "1"),
        ("BMP", "RGB"),
        ("PPM", "L"),
        ("TIFF", "CMYK"),
    ],
)
def test_modes(clean, kind, mode):
    settings = {"quality": 98, "progressive": True} if kind == "JPEG" else {}
    assert_reads_as(encode(clean.convert(mode), kind, **settings), clean.convert(mode))


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_equal_eight(clean, kind):
    assert_reads_as(encode(np.array(clean.convert("L")).astype(np.uint16) * 257, kind), clean.convert("L"), 0)


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_large_webp_reads_like_a_small_one(clean, mode, monkeypatch):
    exif, pixels = Image.Exif(), np.array(clean.convert(mode))
    exif[274], pixels[:10, :, 3:] = 6, 0
    content = encode(pixels, "WEBP", exif=exif)
    expected = read_photo(content)
    monkeypatch.setattr("surface_layout.core.photo_memory.LARGE_WEBP", 0)
    assert_reads_as(content, Image.fromarray(expected.rgb), 0)


def test_colours_under_transparency_stay_hidden(clean):
    rgba = np.array(clean.convert("RGBA"))
    rgba[:10, :, 3] = 0
    rgb = read_photo(encode(rgba)).rgb
    assert (rgb[:10] == 255).all() and (rgb[10:] == rgba[10:, :, :3]).all()


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "PPM"]), st.floats(0, 0.9))
def test_a_cut_file_is_an_error(clean, kind, share):
    content = encode(clean, kind)
    with pytest.raises(PhotoError):
        read_photo(content[: int(len(content) * share)])


@pytest.mark.parametrize("shape", [(1, 1), (7, 13), (40, 33, 3)])
def test_our_pngs_read_back(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    Image.open(io.BytesIO(encode_png(pixels))).verify()
    assert (np.array(Image.open(io.BytesIO(encode_png(pixels)))) == pixels).all()


def test_every_public_format_file(data, paper):
    has_heic, labelled = bool(importlib.util.find_spec("pillow_heif")), 0
    for path in sorted(data.glob("formats/*/*")):
        too_small = (
            "29x100" in path.name
            or (path.name[0] == "s" and path.name[1:3] < "32")
            or path.stem in ("cdfn2c08", "cdhn2c08", "cdsn2c08")
        )
        if path.suffix == ".txt":
            continue
        if path.suffix in (".heic", ".heif") and not has_heic:
            with pytest.raises(PhotoError, match="pillow-heif"):
                read_photo(path)
        elif too_small:
            with pytest.raises(PhotoError, match="at least 32"):
                read_photo(path)
        else:
            labelled += paper.label(path).maps().main.all()
    assert labelled >= 150


def test_turned_photos_and_deep_twins_agree(data, default):
    # Each has another number drawn on it, so they are not quite the same photo.
    first, *others = (read_photo(path).rgb.astype(int) for path in sorted(data.glob("formats/exif*/*.jpg")))
    assert len(others) == 7 and max(np.abs(other - first).mean() for other in others) < 4
    deep, twin = (
        default.label(data / "formats/pillow" / name).maps().full
        for name in ("tiff_16bit_RGB.tiff", "tiff_16bit_RGB_target.png")
    )
    assert (deep == twin).mean() >= 0.99


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_sensors_bits_in_a_sixteen_bit_file(clean, bits):
    assert_reads_as(encode(np.array(clean.convert("L")).astype(np.uint16) << (bits - 8)), clean.convert("L"), 0)


def test_a_jpeg_without_its_end_marker(clean):
    content = encode(clean, "JPEG")
    assert (read_photo(content[:-2]).rgb == read_photo(content).rgb).all()


def test_odd_exif_does_not_matter(clean):
    def exif(*entries):
        fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
        return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + fields + bytes(4)

    turned_with_resolution_as_text = exif((274, 3, 1, b"\x06"), (282, 2, 3, b"72"))
    assert_reads_as(
        encode(clean.rotate(90, expand=True), "JPEG", quality=98, exif=turned_with_resolution_as_text), clean
    )
    assert_reads_as(encode(clean, "JPEG", quality=98, exif=b"Exif\0\0" + bytes(40)), clean)


def test_a_large_photo_with_alpha_is_reduced_strip_by_strip_to_the_same_pixels(clean):
    large = clean.convert("L").resize((2403, 1601))
    assert (read_photo(encode(large.convert("LA"))).rgb == np.array(large.convert("RGB").reduce(2))).all()


def test_too_little_memory_is_not_called_damage():
    script = """
import resource, psutil
from PIL import Image
from surface_layout.core.photo import read_photo
from tests.synthetic import encode
content = encode(Image.new("LA", (8000, 6000)))
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 50 * 2**20,) * 2)
read_photo(content)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert "PhotoTooLargeError: There is too little free memory" in run.stderr


@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_photo_of_many_strips_comes_out_upright(clean, orientation, monkeypatch):
    monkeypatch.setattr("surface_layout.core.photo._STRIP_PIXELS", 1000)
    exif = Image.Exif()
    exif[274] = orientation
    assert_reads_as(encode(clean.transpose(Image.Transpose[STORED_AS[orientation]]), exif=exif), clean, 0)
