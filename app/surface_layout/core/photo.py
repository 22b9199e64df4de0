"""From bytes, a file or an array to upright 8-bit RGB pixels."""

import importlib.util
import io
import math
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from surface_layout.core.limits import MAX_MEGAPIXELS, MIN_SIDE
from surface_layout.errors import PhotoError, PhotoTooLargeError, UnsupportedPhotoError

PhotoSource = bytes | str | os.PathLike[str] | NDArray[np.uint8] | Image.Image

# Only these decoders ever see a client's bytes. MPO opens as JPEG.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "PPM")
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".ppm", ".pgm"}
    | {".heic", ".heif"}
)
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
LARGE_WEBP = 20_000_000
_KEPT_PIXELS = 800 * 600  # no stage of the method looks at more


@dataclass(frozen=True)
class Photo:
    rgb: NDArray[np.uint8]  # (h, w, 3), upright; a large photo is kept reduced
    size: tuple[int, int]  # width and height of the upright photo as it came


def read_photo(source: PhotoSource | Photo, max_megapixels: float = MAX_MEGAPIXELS) -> Photo:
    """Read encoded bytes, a path, a PIL image, or a uint8 array that is grey, RGB or RGBA."""
    if isinstance(source, Photo):
        return source
    if isinstance(source, Image.Image):  # a copy, because decoding shrinks and turns it in place
        return _decode(ImageOps.exif_transpose(source), max_megapixels)
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim < 2 or source.shape[2:] not in ((), (3,), (4,)):
            raise PhotoError(f"Pass a uint8 array of shape (h, w) or (h, w, 3), not {source.dtype} {source.shape}.")
        return _decode(Image.fromarray(source), max_megapixels)
    if not isinstance(source, bytes | str | os.PathLike):
        raise PhotoError(f"Pass a path, bytes, a uint8 array or a PIL image, not {type(source).__name__}.")
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not data:
        raise PhotoError("The photo is empty. Send the bytes of an image file.")
    try:
        with Image.open(io.BytesIO(data), formats=_formats()) as image:
            return _decode(image, max_megapixels, data)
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
    except (PhotoError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many types for damaged data
        raise PhotoError(f"The photo is damaged or cut short ({error}). Send the whole file.") from error


@cache
def _formats() -> tuple[str, ...]:
    if importlib.util.find_spec("pillow_heif") is None:
        return FORMATS
    importlib.import_module("pillow_heif").register_heif_opener()
    return (*FORMATS, "HEIF")


def _decode(image: Image.Image, max_megapixels: float, data: bytes = b"") -> Photo:
    width, height = image.size
    if width * height > max_megapixels * 1e6:
        raise PhotoTooLargeError(
            f"The photo is {width}x{height}, past the limit of {max_megapixels:g} megapixels. Shrink it."
        )
    if min(width, height) < MIN_SIDE:
        raise PhotoError(f"The photo is {width}x{height}; each side needs at least {MIN_SIDE} pixels.")

    if image.format == "WEBP" and width * height > LARGE_WEBP and not getattr(image, "is_animated", False):
        image = _large_webp(image, data)
    surplus = max(1.0, math.sqrt(width * height / _KEPT_PIXELS))
    image.draft("RGB", (math.ceil(width / surplus), math.ceil(height / surplus)))
    image.load()
    # Asked after loading, because the TIFF decoder turns the image itself and reports the turned size.
    if image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
        width, height = height, width
    ImageOps.exif_transpose(image, in_place=True)
    image = _to_rgb(image)
    factor = int(math.sqrt(image.width * image.height / _KEPT_PIXELS))
    if factor > 1:
        image = image.reduce(factor)
    return Photo(np.array(image), (width, height))


def _large_webp(header: Image.Image, data: bytes) -> Image.Image:
    """Pillow's decoder holds four copies of the pixels, which for 48 megapixels takes a worker past 1 GB."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("its pixels cannot be decoded")
    mode, layout = ("RGBA", "BGRA") if pixels.shape[2] == 4 else ("RGB", "BGR")
    image = Image.frombytes(mode, header.size, pixels.data, "raw", layout)
    image.info = header.info  # with the orientation
    return image


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # convert() would clip 16-bit grey to white
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        raise UnsupportedPhotoError("Floating-point pixels have no fixed range. Save the photo with 8 or 16 bits.")
    if image.has_transparency_data:  # what a viewer shows, not the colours hidden under the alpha
        rgba = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(rgba, mask=rgba)
    return image if image.mode == "RGB" else image.convert("RGB")
