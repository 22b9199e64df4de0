"""The reply of /v1/layout."""

from app.errors import OptionError
from app.navigation.contours import find_contours
from app.options import LayoutOptions
from app.rendering.overlay import draw_overlay
from app.rendering.palettes import PALETTES
from app.rendering.png import encode_png
from app.rendering.segmentations import segmentation_pngs
from app.replies.question import Question, Reply, as_size
from app.vision.layout import Layout, Maps


def layout_reply(question: Question, options: LayoutOptions) -> Reply:
    layout, watch, wanted = question.layout(options), question.watch, set(options.include)
    reply: Reply = {"maps": as_size(layout.map_size(options.max_size))}
    if wanted & {"confidence", "labels", "overlay"}:
        maps = layout.maps(options.max_size)
        watch.lap("maps")
    if "confidence" in wanted:
        reply["confidence"] = _confidence_pngs(maps)
    if "labels" in wanted:
        reply["labels"] = label_pngs(maps)
    if "scene_prior" in wanted:
        if layout.scene_prior is None:
            raise OptionError(f"include: the model {options.model} has no scene_prior. Use model=similar-scenes.")
        reply["scene_prior"] = _confidence_pngs(Layout(layout.scene_prior, layout.photo_size).maps(options.max_size))
    if "segmentations" in wanted:
        reply["segmentations"] = segmentation_pngs(layout)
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
        reply["overlay"] = encode_png(draw_overlay(question.photo.rgb, layout.photo_size, maps, contours))
        watch.lap("overlay")
    return reply


def _confidence_pngs(maps: Maps) -> dict[str, bytes]:
    return {name: encode_png(plane) for name, plane in maps.confidence.items()}


def label_pngs(maps: Maps) -> dict[str, bytes]:
    return {name: encode_png(getattr(maps, name), palette) for name, palette in PALETTES.items()}
