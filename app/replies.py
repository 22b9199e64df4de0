"""The content of each reply, as plain data. Files are `bytes`, which JSON carries as base64."""

from base64 import b64encode
from typing import Any

import orjson

from app.labeller import SurfaceLayout
from app.navigation.contours import find_contours
from app.options import LayoutOptions, Options
from app.photo import Photo
from app.rendering.overlay import draw_overlay
from app.rendering.palettes import PALETTES
from app.rendering.png import encode_png
from app.vision.layout import Layout
from app.vision.resampling import Size
from app.vision.stopwatch import Stopwatch

Reply = dict[str, Any]


def layout_reply(labeller: SurfaceLayout, photo: Photo, options: LayoutOptions, watch: Stopwatch) -> Reply:
    layout, reply = _begin(labeller, photo, options, watch)
    wanted = set(options.include)
    reply["maps"] = _size(layout.map_size(options.max_size))
    if wanted & {"confidence", "labels", "overlay"}:
        maps = layout.maps(options.max_size)
        watch.lap("maps")
    if "confidence" in wanted:
        reply["confidence"] = {name: encode_png(plane) for name, plane in maps.confidence.items()}
    if "labels" in wanted:
        reply["labels"] = {name: encode_png(getattr(maps, name), palette) for name, palette in PALETTES.items()}
    watch.lap("png")
    if wanted & {"contours", "overlay"}:
        contours = find_contours(layout, options.surface)
        watch.lap("contours")
    if "contours" in wanted:
        reply["contours"] = contours
    if "horizon" in wanted:
        rows = layout.horizon_rows
        reply["horizon"] = rows and {"y_left": round(rows[0], 1), "y_right": round(rows[1], 1)}
    if "overlay" in wanted:
        reply["overlay"] = encode_png(draw_overlay(photo.rgb, photo.size, maps, contours))
        watch.lap("overlay")
    return _finish(reply, watch)


def to_json(reply: Reply) -> bytes:
    return orjson.dumps(reply, _as_base64, orjson.OPT_SERIALIZE_NUMPY)


def _as_base64(content: bytes) -> str:
    return b64encode(content).decode("ascii")


def _begin(labeller: SurfaceLayout, photo: Photo, options: Options, watch: Stopwatch) -> tuple[Layout, Reply]:
    layout = labeller.label(photo, seed=options.seed, watch=watch)
    return layout, {
        "model": {"name": labeller.model.name, "version": labeller.model.version},
        "image": _size(photo.size),
    }


def _finish(reply: Reply, watch: Stopwatch) -> Reply:
    stages = watch.milliseconds | {"total": sum(watch.milliseconds.values())}
    return reply | {"timing_ms": {stage: round(spent, 2) for stage, spent in stages.items()}}


def _size(size: Size) -> dict[str, int]:
    return {"width": size[0], "height": size[1]}
