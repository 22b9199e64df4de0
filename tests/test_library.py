import doctest
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from surface_layout import SurfaceLayout, library
from surface_layout.errors import OptionError, PhotoError, PhotoTooLargeError
from surface_layout.models.store import find_models
from surface_layout_client import Client
from tests.synthetic import View, encode, street

CAMERA = {"camera": View(focal=512.0).camera_info(), "height_m": 1.5, "pitch_deg": 3}


def timeless(reply):
    return {name: value for name, value in reply.items() if name != "timing_ms"}


def test_every_job_gives_what_the_service_gives(default, server, jpeg):
    boxes, mask = (
        [{"box": np.array([10, 20, 60, 200]), "score": 0.5, "class": "person"}],
        np.zeros((240, 320), np.uint8),
    )
    mask[220:] = 255
    with Client(server.url) as client:
        ours, theirs = (job(jpeg, mask=mask, graded=True, **CAMERA) for job in (default.navigate, client.navigation))
        assert timeless(ours.json) == timeless(theirs.json) and np.nanmax(ours.ranges) > 4
        assert default.popup(jpeg, **CAMERA) == client.popup(jpeg, **CAMERA)
        assert timeless(default.objects(jpeg, boxes, **CAMERA)) == timeless(client.objects(jpeg, boxes, **CAMERA))
        ours, theirs = (job(jpeg, max_size=100, surface="support") for job in (default.label, client.layout))
        assert (ours.labels["full"] == theirs.labels["full"]).all() and ours.confidence["sky"].shape == (75, 100)
        assert (ours.boundaries[0.5] == theirs.boundaries[0.5]).all()


def test_every_form_of_a_photo_gives_the_same_result(paper, tmp_path):
    rgb, exif = street()[0], Image.Exif()
    exif[274] = 6
    (tmp_path / "street.png").write_bytes(encode(rgb))
    turned = Image.open(io.BytesIO(encode(np.rot90(rgb), exif=exif)))
    forms = (encode(rgb), tmp_path / "street.png", str(tmp_path / "street.png"), Image.fromarray(rgb), turned)
    assert all((paper.label(form).surfaces == paper.label(rgb).surfaces).all() for form in forms)
    assert turned.size == (240, 320) and turned.getexif()[274] == 6  # the caller's image is as it was
    with pytest.raises(PhotoError, match="not list"):
        paper.label([1, 2])


def test_options_are_checked_and_converted(paper, jpeg):
    assert (paper.label(jpeg, seed="5").surfaces == paper.label(jpeg, seed=5).surfaces).all()
    for options, cause in [({"seed": "x"}, "seed"), ({"sead": 1}, "sead"), ({"model": "paper"}, "choose it once")]:
        with pytest.raises(OptionError, match=cause):
            paper.label(jpeg, **options)


def test_the_hosts_guard_against_huge_images_stays(paper, jpeg, monkeypatch):
    script = "from PIL import Image; from surface_layout import SurfaceLayout; assert Image.MAX_IMAGE_PIXELS"
    subprocess.run([sys.executable, "-c", script], check=True)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(PhotoTooLargeError, match="Pillow's limit"):
        paper.label(jpeg)


def test_the_docstrings_examples_hold_and_name_every_option(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    failed, attempted = doctest.testmod(library)
    assert failed == 0 and attempted >= 4
    assert "free_level : default 0.75" in SurfaceLayout.navigate.__doc__


@pytest.mark.parametrize("model", ["fast", "default"])
def test_threads_change_no_answer_and_an_absent_device_is_an_error(model, jpeg):
    one, two = (SurfaceLayout(model, threads=count, device="cpu").label(jpeg).labels["full"] for count in (1, 2))
    assert (one == two).mean() > 0.999
    with pytest.raises(OptionError, match="'tpu' is not available"):
        SurfaceLayout(model, device="tpu")


@pytest.mark.parametrize("model", find_models())
def test_the_answer_does_not_depend_on_where_arrays_lie_in_memory(model, jpeg):
    labeller, rng, clutter, answers = SurfaceLayout(model), np.random.default_rng(0), [], set()
    for _ in range(10):
        clutter += [np.ones(size, np.uint8) for size in rng.integers(1, 200_000, 40)][::2]
        answers.add(labeller.label(jpeg).surfaces.tobytes())
    assert len(answers) == 1
