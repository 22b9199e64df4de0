"""From bytes, a file or an array to upright 8-bit RGB pixels."""

import importlib.util
import io
import math
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.Image import Transpose

from surface_layout.core.limits import MAX_MEGAPIXELS, MIN_SIDE
from surface_layout.core.photo_memory import check_memory, is_large_webp
from surface_layout.errors import PhotoError, PhotoTooLargeError, UnsupportedPhotoError

PhotoSource = bytes | str | os.PathLike[str] | NDArray[np.uint8] | Image.Image

# Only these decoders ever see a client's bytes. MPO opens as JPEG.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "PPM")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".ppm", ".pgm"}
    | {".heic", ".heif"}
)
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_STRIP_PIXELS = 2**20
_TURNS = {  # by EXIF orientation
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
_SIDEWAYS, _LAST_ROW_FIRST = ({_TURNS[one] for one in group} for group in ((5, 6, 7, 8), (3, 4, 6, 7)))


@dataclass(frozen=True)
class Photo:
    rgb: NDArray[np.uint8]  # (h, w, 3), upright; a large photo is kept reduced
    size: tuple[int, int]  # width and height of the upright photo as it came
    profile: bytes | None = None  # its ICC colour profile, if it has one for RGB


@dataclass(frozen=True)
class Decoding:
    max_megapixels: float = MAX_MEGAPIXELS
    behind: str = "white"  # the colour that shows where the photo is transparent
    kept_pixels: float = 800 * 600  # about so many or more are kept. No model looks at more than the default


def read_photo(source: PhotoSource | Photo, decoding: Decoding = Decoding()) -> Photo:
    """Read encoded bytes, a path, a PIL image, or a uint8 array that is grey, RGB or RGBA."""
    if isinstance(source, Photo):
        return source
    if isinstance(source, Image.Image):
        return _decode(source, decoding)
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim < 2 or source.shape[2:] not in ((), (3,), (4,)):
            raise PhotoError(f"Pass a uint8 array of shape (h, w) or (h, w, 3), not {source.dtype} {source.shape}.")
        return _decode(Image.fromarray(source), decoding)
    if not isinstance(source, bytes | str | os.PathLike):
        raise PhotoError(f"Pass a path, bytes, a uint8 array or a PIL image, not {type(source).__name__}.")
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not data:
        raise PhotoError("The photo is empty. Send the bytes of an image file.")
    if data.startswith(b"\xff\xd8") and not data.endswith(b"\xff\xd9"):
        data += bytes(16)  # without its end marker, a whole JPEG has too few bytes for the decoder to look ahead
    try:
        with Image.open(io.BytesIO(data), formats=_formats()) as image:
            return _decode(image, decoding, data)
    except UnidentifiedImageError:
        if data[8:12] in _HEIF_BRANDS and "HEIF" not in _formats():
            raise UnsupportedPhotoError(
                "The photo is HEIC, which needs the `heic` extra: pip install pillow-heif, or send a JPEG."
            ) from None
        raise UnsupportedPhotoError(
            f"The file is not an image, or its header is damaged. Send one of {', '.join(_formats())}."
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:  # the host program's own limit
        raise PhotoTooLargeError(f"The photo is past Pillow's limit: {error} Shrink it.") from None
    except MemoryError:
        raise PhotoTooLargeError("There is too little free memory to decode this photo. Shrink it.") from None
    except PhotoError:
        raise
    except Exception as error:  # Pillow's decoders raise many types for damaged data
        raise PhotoError(f"The photo is damaged or cut short ({error}). Send the whole file.") from error


@cache
def _formats() -> tuple[str, ...]:
    if importlib.util.find_spec("pillow_heif") is None:
        return FORMATS
    importlib.import_module("pillow_heif").register_heif_opener()
    return (*FORMATS, "HEIF")


def _decode(image: Image.Image, decoding: Decoding, data: bytes = b"") -> Photo:
    (width, height), max_megapixels = image.size, decoding.max_megapixels
    if width * height > max_megapixels * 1e6:
        raise PhotoTooLargeError(
            f"The photo is {width}x{height}, past the limit of {max_megapixels:g} megapixels. Shrink it."
        )
    if min(width, height) < MIN_SIDE:
        raise PhotoError(f"The photo is {width}x{height}; each side needs at least {MIN_SIDE} pixels.")

    pixels: Image.Image | NDArray[np.uint8] = image
    if data:  # a caller's own image is never changed
        check_memory(image, max_megapixels, is_whole=math.isinf(decoding.kept_pixels))
        surplus = max(1.0, math.sqrt(width * height / decoding.kept_pixels))
        image.draft("RGB", (math.ceil(width / surplus), math.ceil(height / surplus)))
    if data and is_large_webp(image):
        pixels = _webp_pixels(data)
    else:
        image.load()  # first, because the TIFF decoder turns the image itself and then reports the turned size
    turn = _upright_turn(image)
    if turn in _SIDEWAYS:
        width, height = height, width
    profile = image.info.get("icc_profile") or b""
    return Photo(_reduced(pixels, turn, decoding), (width, height), profile if profile[16:20] == b"RGB " else None)


def upright(image: Image.Image) -> Image.Image:
    image.load()
    turn = _upright_turn(image)
    return image if turn is None else image.transpose(turn)


def _upright_turn(image: Image.Image) -> Transpose | None:
    """Pillow's `exif_transpose` also writes every other tag back, and fails on any odd one."""
    try:
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except SyntaxError, struct.error:  # a blank or garbled EXIF block, which viewers ignore
        return None


def _webp_pixels(data: bytes) -> NDArray[np.uint8]:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("its pixels cannot be decoded")
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB, pixels))


def _reduced(pixels: Image.Image | NDArray[np.uint8], turn: Transpose | None, decoding: Decoding) -> NDArray[np.uint8]:
    """Upright RGB, no larger than is needed. Strip by strip, so that no further copy of a large photo is made."""
    width, height = pixels.size if isinstance(pixels, Image.Image) else pixels.shape[1::-1]
    factor = max(1, int(math.sqrt(width * height / decoding.kept_pixels)))
    rows = factor * max(1, _STRIP_PIXELS // (factor * width))

    def strips() -> Iterator[Image.Image]:
        for top in range(0, height, rows):
            if isinstance(pixels, Image.Image):
                yield pixels.crop((0, top, width, min(top + rows, height))) if rows < height else pixels
            else:
                yield Image.fromarray(pixels[top : top + rows])

    # Sensors of 10 to 14 bits leave the top bits of a 16-bit file unused.
    is_deep = isinstance(pixels, Image.Image) and pixels.mode.startswith("I")
    brightest = max(int(np.asarray(strip).max()) for strip in strips()) if is_deep else 0
    bits = next((bits for bits in (8, 10, 12, 14) if brightest < 2**bits), 16)
    shape, is_sideways = (-(-height // factor), -(-width // factor)), turn in _SIDEWAYS
    rgb = np.empty((*(shape[::-1] if is_sideways else shape), 3), np.uint8)
    at, is_reversed = 0, turn in _LAST_ROW_FIRST
    for strip in strips():
        strip = _to_rgb(strip, bits, decoding.behind)
        strip = strip.reduce(factor) if factor > 1 else strip
        place = slice(shape[0] - at - strip.height, shape[0] - at) if is_reversed else slice(at, at + strip.height)
        rgb[(slice(None), place) if is_sideways else place] = strip if turn is None else strip.transpose(turn)
        at += strip.height
    return rgb


def _to_rgb(image: Image.Image, bits: int, behind: str) -> Image.Image:
    if image.mode.startswith("I"):  # convert() would clip 16-bit grey to white
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> (bits - 8)).astype(np.uint8))
    elif image.mode == "F":
        raise UnsupportedPhotoError("Floating-point pixels have no fixed range. Save the photo with 8 or 16 bits.")
    if image.has_transparency_data:  # what a viewer shows, not the colours hidden under the alpha
        rgba = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, behind)
        image.paste(rgba, mask=rgba)
    return image if image.mode == "RGB" else image.convert("RGB")
