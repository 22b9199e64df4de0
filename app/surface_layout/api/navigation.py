"""The reply of /v1/navigation."""

from typing import cast

from surface_layout.api import ros_messages
from surface_layout.api.cameras import choose_lens, describe_pose
from surface_layout.api.encoding import as_list, contour_fields, label_pngs, terrain_png
from surface_layout.api.options import NavigationOptions
from surface_layout.api.request import Request
from surface_layout.core.layout import Layout
from surface_layout.errors import OptionError
from surface_layout.geometry.camera import Camera, Pose, pose_from_horizon
from surface_layout.geometry.lens import Lens
from surface_layout.navigation.contours import LEVELS, find_contours
from surface_layout.navigation.free_space import limited_to, seen_from
from surface_layout.navigation.ground import Ground
from surface_layout.navigation.mask import read_mask
from surface_layout.navigation.rays import Status
from surface_layout_client.replies import NavigationReply


def navigation_reply(request: Request, options: NavigationOptions) -> NavigationReply:
    lens = choose_lens(options, request.attachments.get("camera"), request.photo)
    _check_mount(options, has_lens=lens is not None)
    layout, watch = request.layout(options), request.watch
    camera = _camera(lens, options, layout)
    layout = seen_from(layout, camera)
    drivable = limited_to(layout, options.drive_on)
    hidden = None
    if "mask" in request.attachments:
        hidden = read_mask(request.attachments["mask"], request.photo, layout.map_size(), request.max_megapixels)

    reply = cast(NavigationReply, request.start_reply())
    if "contours" in options.include:
        reply["contours"] = contour_fields(find_contours(drivable, options.surface, hidden))
        watch.lap("contours")
    if "labels" in options.include:
        reply["labels"] = label_pngs(layout.maps())
        watch.lap("png")
    if "terrain" in options.include:
        reply["terrain"] = terrain_png(layout)
        watch.lap("png")
    if camera:
        reply["pose"] = describe_pose(camera.pose, estimated=options.estimate_pose)
        ground = Ground.scan(drivable, camera, options.range_max_m, options.free_level, options.surface, hidden)
        _add_metres(reply, ground, options)
        watch.lap("ground")
    reply["timing_ms"] = request.timing()
    return reply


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
