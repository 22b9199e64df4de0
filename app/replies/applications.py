"""The replies of /v1/popup and /v1/objects."""

from dataclasses import asdict

from app.applications.boxes import read_boxes
from app.applications.objects import place_objects
from app.applications.popup import pop_up
from app.applications.viewpoint import Viewpoint, find_viewpoint
from app.navigation.camera import choose_lens
from app.options import CameraOptions, ObjectsOptions, PopupOptions
from app.rendering.gltf import encode_glb
from app.replies.navigation import describe_pose
from app.replies.question import Question, Reply


def popup_reply(question: Question, options: PopupOptions) -> bytes:
    viewpoint = _viewpoint(question, options)
    glb = encode_glb(pop_up(question.layout(options), viewpoint.camera), question.photo.rgb, _describe(viewpoint))
    question.watch.lap("popup")
    return glb


def objects_reply(question: Question, options: ObjectsOptions) -> Reply:
    boxes = read_boxes(question.attachments.get("boxes"))
    viewpoint = _viewpoint(question, options)
    objects = [
        {"box": box.box}
        | {name: float(f"{v:.4g}") if isinstance(v, float) else v for name, v in asdict(placed).items()}
        for box, placed in zip(boxes, place_objects(boxes, question.layout(options), viewpoint), strict=True)
    ]
    question.watch.lap("objects")
    return {"pose": _describe(viewpoint), "objects": objects}


def _viewpoint(question: Question, options: CameraOptions) -> Viewpoint:
    lens = choose_lens(options, question.attachments.get("camera"), question.photo)
    return find_viewpoint(lens, options, question.layout(options))


def _describe(viewpoint: Viewpoint) -> Reply:
    return describe_pose(viewpoint.camera, estimated=viewpoint.pose_estimated) | {
        "height_assumed": viewpoint.height_assumed
    }
