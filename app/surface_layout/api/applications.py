"""The replies of /v1/cutout, /v1/popup and /v1/objects."""

from dataclasses import asdict
from typing import cast

import numpy as np

from surface_layout.api.cameras import choose_lens, describe_pose
from surface_layout.api.options import CameraOptions, CutoutOptions, ObjectsOptions, PopupOptions
from surface_layout.api.request import Request
from surface_layout.applications.boxes import read_boxes
from surface_layout.applications.cutout import cut_out
from surface_layout.applications.objects import place_objects
from surface_layout.applications.popup import pop_up
from surface_layout.applications.viewpoint import Viewpoint, find_viewpoint
from surface_layout.core.classes import MAPS
from surface_layout.rendering.gltf import encode_glb
from surface_layout.rendering.png import encode_cutout, encode_png
from surface_layout_client import replies


def cutout_reply(request: Request, options: CutoutOptions) -> bytes:
    photo, kept = request.whole_photo(), {surface for name in options.keep for surface in MAPS[name]}
    opacity = cut_out(request.layout(options), request.photo.rgb, photo.rgb, kept)
    if options.invert:
        np.invert(opacity, out=opacity)
    request.watch.lap("cutout")
    png = encode_png(opacity) if options.output == "mask" else encode_cutout(photo.rgb, opacity, photo.profile)
    request.watch.lap("png")
    return png


def popup_reply(request: Request, options: PopupOptions) -> bytes:
    viewpoint = _viewpoint(request, options)
    glb = encode_glb(pop_up(request.layout(options), viewpoint.camera), request.photo.rgb, {**_describe(viewpoint)})
    request.watch.lap("popup")
    return glb


def objects_reply(request: Request, options: ObjectsOptions) -> replies.ObjectsReply:
    boxes = read_boxes(request.attachments.get("boxes"))
    viewpoint = _viewpoint(request, options)
    objects = [
        {"box": box.box}
        | {name: float(f"{v:.4g}") if isinstance(v, float) else v for name, v in asdict(placed).items()}
        for box, placed in zip(boxes, place_objects(boxes, request.layout(options), viewpoint), strict=True)
    ]
    request.watch.lap("objects")
    return {
        **request.start_reply(),
        "pose": _describe(viewpoint),
        "objects": cast(list[replies.PlacedObject], objects),
        "timing_ms": request.timing(),
    }


def _viewpoint(request: Request, options: CameraOptions) -> Viewpoint:
    lens = choose_lens(options, request.attachments.get("camera"), request.photo)
    return find_viewpoint(request.layout(options), lens, options.height_m, options.pitch_deg, options.roll_deg or 0.0)


def _describe(viewpoint: Viewpoint) -> replies.Viewpoint:
    pose = describe_pose(viewpoint.camera.pose, estimated=viewpoint.pose_estimated)
    return {**pose, "height_assumed": viewpoint.height_assumed}
