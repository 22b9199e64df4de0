"""The reply of /v1/navigation."""

from app.errors import OptionError
from app.navigation import messages
from app.navigation.camera import Camera, choose_lens, mount
from app.navigation.contours import LEVELS, find_contours
from app.navigation.ground import Ground
from app.navigation.mask import read_mask
from app.options import NavigationOptions
from app.replies.layout import label_pngs
from app.replies.question import Question, Reply


def navigation_reply(question: Question, options: NavigationOptions) -> Reply:
    lens = choose_lens(options, question.attachments.get("camera"), question.photo)
    _check_mount(options, has_lens=lens is not None)
    layout, watch = question.layout(options), question.watch
    hidden = None
    if "mask" in question.attachments:
        hidden = read_mask(question.attachments["mask"], question.photo, layout.map_size(), question.max_megapixels)

    reply: Reply = {}
    if "contours" in options.include:
        reply["contours"] = find_contours(layout, options.surface, hidden)
        watch.lap("contours")
    if "labels" in options.include:
        reply["labels"] = label_pngs(layout.maps())
        watch.lap("png")
    if lens is None or options.height_m is None:
        return reply

    camera = mount(lens, options.height_m, options, layout)
    ground = Ground.seen(layout, camera, options, hidden)
    reply["pose"] = describe_pose(camera, estimated=options.estimate_pose)
    if "contours" in options.include:
        ends = {level: ground.by_level[level] for level in LEVELS}
        reply["contours_m"] = [
            {"level": level, "boundary": rays.points()[rays.status > 0].round(3)} for level, rays in ends.items()
        ]
    if "scan" in options.include:
        reply["scan"] = messages.laser_scan(ground.rays, options)
        reply["ray_status"] = messages.ray_status(ground.rays)
        reply["ray_start"] = ground.rays.start.round(3)
    if "grid" in options.include:
        reply["grid"] = messages.occupancy_grid(ground.grid(), options)
    watch.lap("ground")
    return reply


def describe_pose(camera: Camera, *, estimated: bool) -> Reply:
    return {
        "height_m": camera.height_m,
        "pitch_deg": camera.pitch_deg,
        "roll_deg": camera.roll_deg,
        "estimated": estimated,
    }


def _check_mount(options: NavigationOptions, *, has_lens: bool) -> None:
    """Half a camera is a mistake, and a reply without metres would hide it."""
    has_angles = options.pitch_deg is not None or options.estimate_pose
    if not has_lens and (has_angles or options.height_m is not None):
        raise OptionError("fx: metres need a lens. Give fx, hfov_deg, or a calibration in the field `camera`.")
    if has_lens and options.height_m is None:
        raise OptionError("height_m: metres need the camera's height above the ground.")
    if has_lens and not has_angles:
        raise OptionError("pitch_deg: metres need the camera's pitch. Give it, or estimate_pose=true.")
