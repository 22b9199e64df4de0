"""The reply of /v1/navigation."""

from dataclasses import dataclass
from typing import cast

from surface_layout.api import ros_messages
from surface_layout.api.cameras import choose_lens, describe_pose
from surface_layout.api.encoding import as_list, as_png, contour_fields, label_pngs, terrain_png
from surface_layout.api.options import NavigationOptions
from surface_layout.api.request import Request
from surface_layout.core.arrays import Bytes
from surface_layout.core.layout import Layout
from surface_layout.errors import OptionError
from surface_layout.geometry.camera import Camera, Pose, pose_from_horizon
from surface_layout.geometry.lens import Lens
from surface_layout.navigation.contours import LEVELS, find_contours, threshold
from surface_layout.navigation.free_space import seen_from
from surface_layout.navigation.ground import Ground
from surface_layout.navigation.rays import Status
from surface_layout.rendering.robot_view import draw_robot_view
from surface_layout_client.replies import NavigationReply


@dataclass(frozen=True)
class Navigation:
    """The free space in one frame, from which the reply and the pictures are made."""

    request: Request
    options: NavigationOptions
    drivable: Layout
    camera: Camera | None
    ground: Ground | None

    @classmethod
    def of(cls, request: Request, options: NavigationOptions) -> Navigation:
        lens = choose_lens(options, request.attachments.get("camera"), request.photo)
        _check_mount(options, has_lens=lens is not None)
        camera = _camera(lens, options, request.layout(options))
        drivable = request.drivable(options, camera)
        ground = None
        if camera:
            ground = Ground.scan(drivable, camera, options.range_max_m, options.free_level, options.surface)
        request.watch.lap("ground")
        return cls(request, options, drivable, camera, ground)

    def picture(self) -> Bytes:
        free = self.drivable.free_confidence(self.options.surface) >= threshold(self.options.free_level)
        return draw_robot_view(self.request.photo.rgb, free, self.ground.rays if self.ground else None)

    def reply(self) -> NavigationReply:
        options, watch, layout = self.options, self.request.watch, self.request.layout(self.options)
        reply = cast(NavigationReply, self.request.start_reply())
        if "contours" in options.include:
            reply["contours"] = contour_fields(find_contours(self.drivable, options.surface))
            watch.lap("contours")
        if "labels" in options.include:
            reply["labels"] = label_pngs(layout.maps())
            watch.lap("png")
        if "terrain" in options.include:
            reply["terrain"] = terrain_png(seen_from(layout, self.camera))
            watch.lap("png")
        if self.camera and self.ground:
            reply["pose"] = describe_pose(self.camera.pose, estimated=options.estimate_pose)
            _add_metres(reply, self.ground, options)
            watch.lap("ground")
        if "overlay" in options.include:
            reply["overlay"] = as_png(self.picture())
            watch.lap("overlay")
        reply["timing_ms"] = self.request.timing()
        return reply


def navigation_reply(request: Request, options: NavigationOptions) -> NavigationReply:
    return Navigation.of(request, options).reply()


def _add_metres(reply: NavigationReply, ground: Ground, options: NavigationOptions) -> None:
    if "contours" in options.include:
        ends = {level: ground.by_level[level] for level in LEVELS}
        reply["contours_m"] = [
            {"level": level, "boundary": as_list(rays.points()[rays.status != Status.UNKNOWN].round(3))}
            for level, rays in ends.items()
        ]
    if "scan" in options.include:
        reply["scan"] = ros_messages.laser_scan(ground.rays, options)
        reply["ray_status"] = ros_messages.ray_status(ground.rays)
        reply["ray_start"] = as_list(ground.rays.start.round(3))
    if "grid" in options.include:
        reply["grid"] = ros_messages.occupancy_grid(ground.grid(options.resolution_m, graded=options.graded), options)


def _camera(lens: Lens | None, options: NavigationOptions, layout: Layout) -> Camera | None:
    if lens is None or options.height_m is None:
        return None
    if options.pitch_deg is None:
        return Camera(lens, pose_from_horizon(lens, options.height_m, layout))
    return Camera(lens, Pose(options.height_m, options.pitch_deg, options.roll_deg or 0.0))


def _check_mount(options: NavigationOptions, *, has_lens: bool) -> None:
    """Half a camera is a mistake, and a reply without metres would hide it."""
    has_angles = options.pitch_deg is not None or options.estimate_pose
    if not has_lens and (has_angles or options.height_m is not None):
        raise OptionError("fx: metres need a lens. Give fx, hfov_deg, or a calibration in the field `camera`.")
    if has_lens and options.height_m is None:
        raise OptionError("height_m: metres need the camera's height above the ground.")
    if has_lens and not has_angles:
        raise OptionError("pitch_deg: metres need the camera's pitch. Give it, or estimate_pose=true.")
