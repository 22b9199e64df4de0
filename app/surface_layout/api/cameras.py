"""From a request's camera options to a Lens and a Pose."""

from surface_layout.api.options import CameraOptions
from surface_layout.core.photo import Photo
from surface_layout.core.resampling import have_one_shape
from surface_layout.errors import OptionError
from surface_layout.geometry.calibration import read_calibration
from surface_layout.geometry.camera import Pose
from surface_layout.geometry.lens import Lens
from surface_layout_client import replies


def choose_lens(options: CameraOptions, calibration: bytes | None, photo: Photo) -> Lens | None:
    """The lens that the request describes, in pixels of the upright photo; None if it describes none."""
    width, height = photo.size
    forms = {"camera": calibration, "fx": options.fx, "hfov_deg": options.hfov_deg}
    if len(given := [name for name, value in forms.items() if value is not None]) > 1:
        raise OptionError(f"{' and '.join(given)} each describe the lens. Give one of them.")
    if options.rectified and calibration is None:
        raise OptionError("rectified: this needs a calibration in the field `camera`.")
    if calibration is not None:
        return _fitted(read_calibration(calibration, rectified=options.rectified), photo)
    if options.hfov_deg is not None:
        return Lens.from_field_of_view(photo.size, options.hfov_deg)
    if options.fx is None:
        return None
    cx = (width - 1) / 2 if options.cx is None else options.cx
    cy = (height - 1) / 2 if options.cy is None else options.cy
    for name, value, side in (("cx", cx, width), ("cy", cy, height)):
        if not 0 <= value < side - 1:
            raise OptionError(
                f"{name}: {value:g} is outside the {width}x{height} photo. Give it in this photo's pixels."
            )
    for name, focal in (("fx", options.fx), ("fy", options.fy or options.fx)):
        if focal < 0.05 * max(photo.size):
            raise OptionError(f"{name}: {focal:g} is too short for a photo of this size. Give pixels, not millimetres.")
    return Lens(photo.size, options.fx, options.fy or options.fx, cx, cy)


def _fitted(lens: Lens, photo: Photo) -> Lens:
    if not have_one_shape(lens.size, photo.size):
        turned = have_one_shape(lens.size[::-1], photo.size)
        raise OptionError(
            f"camera: image_width and image_height are {lens.size[0]}x{lens.size[1]}, another aspect ratio than the "
            f"photo's {photo.size[0]}x{photo.size[1]}. "
            + ("A calibration describes the upright photo, after its EXIF rotation. " if turned else "")
            + "Calibrate in the mode that you send."
        )
    return lens.resized(photo.size)


def describe_pose(pose: Pose, *, estimated: bool) -> replies.Pose:
    return {"height_m": pose.height_m, "pitch_deg": pose.pitch_deg, "roll_deg": pose.roll_deg, "estimated": estimated}
