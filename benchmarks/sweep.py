"""Every feature through every interface: by size of photo, smooth and busy, and at ten times the usual count."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import ONE_CORE, data_folder, median_ms, milliseconds, print_table, yardstick_ms, york_photos
from surface_layout import SurfaceLayout
from surface_layout.core.process import prepare_worker
from surface_layout_client import Client
from tests.servers import COMMAND, running_server
from tests.synthetic import encode

CAMERA = {"hfov_deg": 60, "height_m": 1.5, "pitch_deg": 10}
_MOUNT = "--hfov-deg 60 --height-m 1.5 --pitch-deg 10"
SIZES = {"320×240": (320, 240), "640×480": (640, 480), "12 MP": (4000, 3000), "48 MP": (8000, 6000)}


def photos_by_kind() -> dict[str, bytes]:
    """Smooth: a street, enlarged. Busy: the same under blotches and grain, which multiply superpixels and bytes."""
    street, rng = Image.open(data_folder() / "camvid/val/images/0016E5_07959.jpg"), np.random.default_rng(0)
    blotches = Image.fromarray(rng.integers(0, 256, (90, 120, 3), np.uint8))
    photos = {}
    for name, size in SIZES.items():
        smooth = street.resize(size)
        grain = Image.effect_noise(size, 60).convert("RGB")
        busy = Image.blend(Image.blend(smooth, blotches.resize(size, 0), 0.15), grain, 0.1)
        photos |= {
            f"{name} smooth": encode(smooth, "JPEG", quality=90),
            f"{name} busy": encode(busy, "JPEG", quality=90),
        }
    return photos


def boxes(count: int) -> list[dict]:
    return [{"box": [i % 200, 80, i % 200 + 30, 200], "score": 0.5, "class": "person"} for i in range(count)]


def by_size(yardstick: float) -> None:
    photos, library, fast = photos_by_kind(), SurfaceLayout(), SurfaceLayout("fast")
    with (
        running_server(prefix=ONE_CORE) as server,
        Client(server.url) as client,
        client.stream(model="fast", **CAMERA) as stream,
    ):

        def http(query: str) -> Callable[[bytes], object]:
            return lambda photo: server.http.post(f"/v1/{query}", content=photo).raise_for_status()

        features = {
            "stream, fast": lambda photo: (stream.send(photo), stream.receive(30).ranges),
            "library navigate, fast": lambda photo: fast.navigate(photo, **CAMERA).ranges,
            "HTTP layout, fast": http("layout?model=fast"),
            "library, with maps": lambda photo: library.label(photo).maps(),
            "HTTP layout": http("layout"),
            "HTTP layout, with overlay": http("layout?include=confidence,labels,contours,horizon,overlay"),
            "HTTP layout, paper": http("layout?model=paper"),
            "HTTP layout, similar-scenes": http("layout?model=similar-scenes"),
            "HTTP layout, paper, crf": http("layout?model=paper&method=crf"),
            "HTTP layout, paper, annealing": http("layout?model=paper&method=annealing"),
            "client layout, decoded": lambda photo: client.layout(photo).confidence,
            "client navigation": lambda photo: client.navigation(photo, **CAMERA).grid,
            "client pop-up": lambda photo: client.popup(photo, **CAMERA),
            "client cut-out": client.cutout,
            "client objects, 200 boxes": lambda photo: client.objects(photo, boxes(200)),
        }
        rows = (
            [name, *(f"{median_ms(run, [photo] * 3) / yardstick:.2f}" for photo in photos.values())]
            for name, run in features.items()
        )
        print_table(
            ["of the yardstick", *photos], [["MB", *(f"{len(photo) / 1e6:.2f}" for photo in photos.values())], *rows]
        )


def by_count(yardstick: float, scratch: Path) -> None:
    source = data_folder() / "nyu/train"
    names = sorted(path.stem for path in (source / "images").iterdir())
    for count in (1, 20, 200):
        for part, suffix in (("images", "jpg"), ("labels", "png")):
            (scratch / f"{count}/{part}").mkdir(parents=True)
            for name in names[:count]:
                (scratch / f"{count}/{part}/{name}.{suffix}").symlink_to(source / part / f"{name}.{suffix}")

    def command(line: str) -> Callable[[int], object]:
        return lambda count: subprocess.run(
            [*ONE_CORE, *COMMAND, *line.format(count).split()], cwd=scratch, check=True, capture_output=True
        )

    with running_server(prefix=ONE_CORE) as server, Client(server.url) as client:
        features = {
            "client batch": lambda count: [
                one.json for one in client.batch(sorted((scratch / f"{count}/images").iterdir()))
            ],
            "label": command("label {0}/images --out layouts{0}"),
            "label, fast, as a video": command("label {0}/images --model fast --as-video --out video{0} " + _MOUNT),
            "pick": command("pick {0}/images --out picked{0}"),
            "index": command("index {0}/images --out index{0}"),
            "evaluate": command("evaluate {0} --overwrite"),
        }
        rows = (
            [name, *(f"{milliseconds(run, count) / yardstick:.1f}" for count in (1, 20, 200))]
            for name, run in features.items()
        )
        print_table(["of the yardstick, in all", "1 photo", "20 photos", "200 photos"], rows)
    print(f"--help: {median_ms(command('--help'), [0] * 5):.0f} ms. Yardstick: {yardstick:.0f} ms.")


if __name__ == "__main__":
    measured = yardstick_ms(york_photos() * 2)
    prepare_worker()
    if sys.argv[1:] != ["count"]:
        by_size(measured)
    if sys.argv[1:] != ["size"]:
        with tempfile.TemporaryDirectory() as folder:
            by_count(measured, Path(folder))
