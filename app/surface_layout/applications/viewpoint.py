"""A camera for any photo: what the caller gave, and for the rest what is usual."""

from dataclasses import dataclass

from surface_layout.core.layout import Layout
from surface_layout.geometry.camera import Camera, Pose, pose_from_horizon
from surface_layout.geometry.lens import Lens

EYE_HEIGHT_M = 1.6


@dataclass(frozen=True)
class Viewpoint:
    camera: Camera
    pitch_error: float  # radians, one standard error
    height_error: float  # as a share of the height
    pose_estimated: bool
    height_assumed: bool


def find_viewpoint(
    layout: Layout,
    lens: Lens | None = None,
    height_m: float | None = None,
    pitch_deg: float | None = None,
    roll_deg: float = 0.0,
) -> Viewpoint:
    lens, height = lens or Lens.centred(layout.photo_size, max(layout.photo_size)), height_m or EYE_HEIGHT_M
    if pitch_deg is not None:
        pose, pitch_error = Pose(height, pitch_deg, roll_deg), 0.01
    elif layout.horizon:
        pose, pitch_error = pose_from_horizon(lens, height, layout), max(0.02, layout.horizon.spread)
    else:
        pose, pitch_error = Pose(height, 0.0), 0.15
    return Viewpoint(Camera(lens, pose), pitch_error, 0.05 if height_m else 0.35, pitch_deg is None, height_m is None)
