"""How much memory a photo's decoder will need, from the header alone."""

import numpy as np
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile

from surface_layout.core.limits import MAX_MEGAPIXELS
from surface_layout.errors import PhotoTooLargeError

LARGE_WEBP = 20_000_000
_ALLOWED_BYTES = 4.2  # for each pixel of the limit; so with the default limit a worker stays under 1 GB


def check_memory(image: Image.Image, max_megapixels: float, *, is_whole: bool) -> None:
    """Some decoders hold several copies of the pixels, so their files have a lower limit."""
    cost, pixels = _bytes_per_pixel(image), image.width * image.height
    if is_whole:  # our own array, and a JPEG at its full size
        cost += 3 + 4 * isinstance(image, JpegImageFile)
    limit = max(max_megapixels, MAX_MEGAPIXELS) * _ALLOWED_BYTES / cost
    if pixels > limit * 1e6:
        raise PhotoTooLargeError(
            f"The photo is {image.width}x{image.height}, past the limit of {int(limit)} megapixels for this kind of "
            f"{image.format}, which takes much memory to decode. Shrink it, or save it as a plain JPEG or a PNG."
        )
    # Under a cap on the address space this raises MemoryError, where a decoder would say that the file is damaged.
    np.empty(int(pixels * cost), np.uint8)


def is_large_webp(image: Image.Image) -> bool:
    """Those go to OpenCV, which needs half of the memory that Pillow does."""
    is_still = not getattr(image, "is_animated", False)
    return image.format == "WEBP" and is_still and image.width * image.height > LARGE_WEBP


def _bytes_per_pixel(image: Image.Image) -> float:
    if isinstance(image, JpegImageFile):  # it is decoded at a reduced size
        samples = [across * down for _, across, down, _ in image.layer]
        return 0.3 + (2 * sum(samples) / max(samples) if image.info.get("progressive") else 0)
    if isinstance(image, TiffImageFile):  # the image, a turned copy, and one strip or tile as it is stored
        tags, name = image.tag_v2, ExifTags.Base
        rows = min(tags.get(name.TileLength) or tags.get(name.RowsPerStrip) or image.height, image.height)
        strip = max(4, sum(tags.get(name.BitsPerSample, (1,))) / 8) * rows / image.height
        return 4 + max(strip, 5 * (tags.get(name.Orientation, 1) != 1))
    if image.format == "WEBP":
        return 8.5 if is_large_webp(image) else 20
    if image.format in ("AVIF", "HEIF"):
        return 17 if image.has_transparency_data else 10
    return 4
