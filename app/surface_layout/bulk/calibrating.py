"""`surface-layout calibrate`: from a command's source and options to a measured mount."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from surface_layout.api.cameras import choose_lens
from surface_layout.api.options import CameraOptions
from surface_layout.bulk.pictures import Picture
from surface_layout.bulk.sources import Source
from surface_layout.core.arrays import Bytes
from surface_layout.core.photo import Photo, read_photo
from surface_layout.core.resampling import size_of
from surface_layout.core.validation import checked
from surface_layout.errors import OptionError, PhotoError
from surface_layout.geometry.lens import Lens
from surface_layout.navigation.mount import Mount
from surface_layout.navigation.mount.chessboard import mount_from_chessboard
from surface_layout.navigation.mount.travel import mount_from_travel


def measure_mount(
    sources: Sequence[Source],
    given: dict[str, Any],
    calibration: bytes | None,
    corners: tuple[int, int] | None,
    square_m: float | None,
) -> Mount:
    """From a board in the first picture if `corners` says that there is one, and otherwise from travel."""
    pictures = chain.from_iterable(source.pictures() for source in sources)
    first = next(pictures)
    photo = _read(first)
    lens = _lens(first, photo, given, calibration)
    if corners:
        mount = mount_from_chessboard(photo.rgb, lens.resized(size_of(photo.rgb)), corners, square_m or 1.0)
        return {name: one for name, one in mount.items() if square_m or name != "height_m"}

    def frames() -> Iterator[Bytes]:
        yield photo.rgb
        for picture in pictures:
            if (other := _read(picture)).size != photo.size:
                raise PhotoError(f"{picture.name} has another size than {first.name}. Give one camera's frames.")
            yield other.rgb

    return mount_from_travel(frames(), lens, given.get("roll_deg", 0.0))


def _read(picture: Picture) -> Photo:
    try:
        return read_photo(picture.content)
    except PhotoError as error:
        raise PhotoError(f"{picture.name}: {error}") from None


def _lens(picture: Picture, photo: Photo, given: dict[str, Any], calibration: bytes | None) -> Lens:
    options = {name: value for name, value in given.items() if name != "roll_deg"}
    if picture.frame and not calibration and not given.keys() & {"fx", "hfov_deg"}:
        calibration, options = picture.frame.camera, {"rectified": picture.frame.rectified} | options
    lens = choose_lens(checked(CameraOptions, options), calibration, photo)
    if lens is None:
        raise OptionError("Angles need a lens. Give --camera, --fx or --hfov-deg.")
    return lens
