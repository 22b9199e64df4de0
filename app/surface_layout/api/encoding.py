"""Pixels and arrays as the fields of a JSON reply."""

from base64 import b64encode
from typing import Any, cast

import numpy as np
import orjson

from surface_layout.core.arrays import Bytes
from surface_layout.core.layout import Layout, Maps
from surface_layout.navigation.contours import Contour
from surface_layout.rendering.palettes import PALETTES
from surface_layout.rendering.png import encode_png
from surface_layout_client import replies


def to_json(reply: object) -> bytes:
    """NaN becomes null."""
    return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


def as_list(array: np.ndarray) -> Any:
    """It stays an array until `to_json`, which writes those far quicker than lists."""
    return array


def as_png(pixels: Bytes, palette: Bytes | None = None) -> replies.Png:
    return b64encode(encode_png(pixels, palette)).decode("ascii")


def confidence_pngs(maps: Maps) -> replies.Confidence:
    return cast(replies.Confidence, {name: as_png(plane) for name, plane in maps.confidence.items()})


def label_pngs(maps: Maps) -> replies.Labels:
    return {"main": as_png(maps.main, PALETTES["main"]), "full": as_png(maps.full, PALETTES["full"])}


def contour_fields(contours: list[Contour]) -> list[replies.Contour]:
    """A Contour has the reply's own field names, and `to_json` writes dataclasses."""
    return cast(list[replies.Contour], contours)


def terrain_png(layout: Layout, max_size: int | None = None) -> replies.Png:
    return as_png(layout.terrain_map(max_size), PALETTES["terrain"])
