"""The figures of cut-outs: in docs/accuracy.md their quality, and in docs/performance.md their time and memory."""

import io

import numpy as np
from PIL import Image

from benchmarks.load import large_jpeg
from benchmarks.measuring import (
    ONE_CORE,
    data_folder,
    median_ms,
    peak_mb,
    print_table,
    run_parts,
    yardstick_ms,
    york_photos,
)
from surface_layout import SurfaceLayout
from surface_layout.core.process import prepare_worker
from surface_layout.core.resampling import resize_labels
from surface_layout.training.data import codes
from surface_layout.training.data.datasets import open_data_set
from tests.servers import running_server
from tests.synthetic import encode, with_twigs

_TWELVE = (4000, 3000)


def _mask(labeller: SurfaceLayout, photo: object, keep: str) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(labeller.cutout(photo, keep=keep)))) > 127


def twigs() -> None:
    """Ten photos with much sky, enlarged to 12 MP, with dark lines 6 pixels wide drawn across their labelled sky."""
    labeller, shares = SurfaceLayout(), []
    loaded = (example.load() for example in open_data_set(data_folder() / "stanford/val").examples)
    for photo, labels in [one for one in loaded if (one[1] == codes.SKY).mean() > 0.25][:10]:
        sky = resize_labels(labels, _TWELVE) == codes.SKY
        rgb, drawn = with_twigs(np.array(Image.fromarray(photo.rgb).resize(_TWELVE)), sky, 6)
        found = _mask(labeller, encode(rgb, "JPEG", quality=92), "sky")
        shares.append([1 - found[drawn].mean(), found[sky & ~drawn].mean()])
    print_table(["photos", "twigs left out", "sky kept"], [[len(shares), *(100 * np.mean(shares, axis=0)).round(1)]])


def overlap() -> None:
    labeller, rows = SurfaceLayout(), []
    for keep, wanted in {"sky": [codes.SKY], "support": [codes.GROUND, codes.OTHER_SUPPORT]}.items():
        counts = []
        for example in open_data_set(data_folder() / "kitti/val").examples:
            (photo, labels), plain = example.load(), labeller.label(example.photo_path, max_size=4096).confidence[keep]
            truth, masks = np.isin(labels, wanted), (plain > 127, _mask(labeller, photo, keep))
            counts.append([[(mask & truth).sum(), (mask & (labels > 0) | truth).sum()] for mask in masks])
        both, either = np.sum(counts, axis=0).T
        rows.append([keep, *(100 * both / either).round(1)])
    print_table(["IoU on kitti", "plain map", "cut-out"], rows)


def cost() -> None:
    yardstick, rows = yardstick_ms(york_photos()), []
    with running_server("--max-upload-mb", 200, prefix=ONE_CORE) as server:

        def ratio(path: str, photo: bytes) -> float:
            return median_ms(lambda _: server.http.post(path, content=photo).raise_for_status(), range(3)) / yardstick

        for name, size in {"3 MP": (2000, 1500), "12 MP": _TWELVE, "64 MP": (9248, 6936)}.items():
            photo = large_jpeg(size)
            layout = ratio("/v1/layout?include=horizon", photo)
            beyond = [ratio(f"/v1/cutout?invert=true&output={output}", photo) - layout for output in ("mask", "rgba")]
            rows.append([name, *np.round(beyond, 2), round(peak_mb(server.workers()[0]))])
    print_table(["yardsticks beyond the layout", "mask", "rgba", "the worker's peak, MB"], rows)


if __name__ == "__main__":
    prepare_worker()
    run_parts(twigs, overlap, cost)
