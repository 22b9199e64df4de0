"""A camera for any photo: what the caller gave, and for the rest what is usual."""

from dataclasses import dataclass

from app.navigation.camera import Camera, mount
from app.navigation.lens import Lens
from app.options import CameraOptions
from app.vision.layout import Layout

EYE_HEIGHT_M = 1.6


@dataclass(frozen=True)
class Viewpoint:
    camera: Camera
    pitch_error: float  # radians, one standard error
    height_error: float  # as a share of the height
    pose_estimated: bool
    height_assumed: bool


def find_viewpoint(lens: Lens | None, options: CameraOptions, layout: Layout) -> Viewpoint:
    lens = lens or Lens.centred(layout.photo_size, max(layout.photo_size))
    height_m, estimated = options.height_m or EYE_HEIGHT_M, options.pitch_deg is None
    if estimated and layout.horizon is None:
        camera, pitch_error = Camera(lens, height_m, 0.0), 0.15
    else:
        camera = mount(lens, height_m, options, layout)
        pitch_error = max(0.02, layout.horizon.spread) if estimated and layout.horizon else 0.01
    return Viewpoint(camera, pitch_error, 0.05 if options.height_m else 0.35, estimated, options.height_m is None)
