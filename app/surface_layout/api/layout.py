"""The reply of /v1/layout."""

from typing import cast

from surface_layout.api.encoding import as_png, confidence_pngs, contour_fields, label_pngs, terrain_png
from surface_layout.api.options import LayoutOptions
from surface_layout.api.request import Request
from surface_layout.core.layout import Layout
from surface_layout.core.resampling import resize
from surface_layout.errors import OptionError
from surface_layout.navigation.contours import find_contours
from surface_layout.rendering.overlay import draw_overlay
from surface_layout.rendering.segmentations import SEGMENT_PALETTE, draw_segmentations
from surface_layout_client.replies import LayoutReply


def layout_reply(request: Request, options: LayoutOptions) -> LayoutReply:
    layout, watch, wanted = request.layout(options), request.watch, set(options.include)
    drivable = request.drivable(options)
    width, height = layout.map_size(options.max_size)
    reply = cast(LayoutReply, request.start_reply())
    reply["maps"] = {"width": width, "height": height}
    if wanted & {"confidence", "labels", "overlay", "classes"}:
        maps = layout.maps(options.max_size)
        watch.lap("maps")
    if "confidence" in wanted:
        reply["confidence"] = confidence_pngs(maps)
    if "labels" in wanted:
        reply["labels"] = label_pngs(maps)
    if "terrain" in wanted:
        reply["terrain"] = terrain_png(layout, options.max_size)
    if "scene_prior" in wanted:
        if layout.scene_prior is None:
            raise OptionError(f"include: the model {options.model} has no scene_prior. Use model=similar-scenes.")
        reply["scene_prior"] = confidence_pngs(Layout(layout.scene_prior, layout.photo_size).maps(options.max_size))
    if "segmentations" in wanted:
        if layout.segmentations is None or layout.superpixels is None:
            raise OptionError(f"include: the model {options.model} makes no segmentations. Use model=default.")
        pictures = draw_segmentations(layout.segmentations, layout.superpixels)
        reply["segmentations"] = [as_png(picture, SEGMENT_PALETTE) for picture in pictures]
    watch.lap("png")
    if wanted & {"contours", "overlay"}:
        contours = find_contours(drivable, options.surface)
        watch.lap("contours")
    if "contours" in wanted:
        reply["contours"] = contour_fields(contours)
    if "horizon" in wanted:
        rows = layout.horizon_rows
        reply["horizon"] = {"y_left": round(rows[0], 1), "y_right": round(rows[1], 1)} if rows else None
    if "photo" in wanted:
        reply["photo"] = as_png(resize(request.photo.rgb, (width, height)))
    if "classes" in wanted:
        reply["classes"] = as_png(draw_overlay(request.photo.rgb, layout.photo_size, maps, []))
    if "overlay" in wanted:
        reply["overlay"] = as_png(draw_overlay(request.photo.rgb, layout.photo_size, maps, contours))
    if wanted & {"photo", "classes", "overlay"}:
        watch.lap("overlay")
    reply["timing_ms"] = request.timing()
    return reply
