"""What a caller may pass as a photo or a calibration, as bytes to send."""

import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Picture = bytes | str | os.PathLike[str] | NDArray[np.uint8] | Image.Image
Calibration = bytes | str | os.PathLike[str] | Mapping[str, Any]
_ORIENTATION = 274  # the EXIF tag


def picture_bytes(picture: Picture) -> bytes:
    """Encoded bytes, a path, an RGB array or a PIL image. Pixels travel losslessly, so the result is the library's."""
    if isinstance(picture, bytes | str | os.PathLike):
        return _file_bytes(picture)
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    content, exif = io.BytesIO(), Image.Exif()
    image.load()
    exif[_ORIENTATION] = image.getexif().get(_ORIENTATION, 1)
    # Uncompressed is quicker than any compression until the network becomes the slow part.
    if exif[_ORIENTATION] == 1 and image.mode in ("RGB", "L") and image.width * image.height < 2**23 / 3:
        image.save(content, "BMP")
    else:
        image = image.convert("RGB") if image.mode in ("CMYK", "YCbCr") else image
        image.save(content, "PNG", compress_level=1, exif=exif)
    return content.getvalue()


def attachments_of(
    *, camera: Calibration | None = None, mask: Picture | None = None, boxes: Sequence[Mapping[str, Any]] | None = None
) -> dict[str, bytes]:
    """The files that go beside a photo, by field."""
    files = {}
    if camera is not None:
        files["camera"] = _json_bytes(dict(camera)) if isinstance(camera, Mapping) else _file_bytes(camera)
    if mask is not None:
        files["mask"] = picture_bytes(mask)
    if boxes is not None:
        files["boxes"] = _json_bytes(boxes)
    return files


def _file_bytes(file: bytes | str | os.PathLike[str]) -> bytes:
    return file if isinstance(file, bytes) else Path(file).read_bytes()


def _json_bytes(value: object) -> bytes:
    return json.dumps(value, default=lambda array: array.tolist()).encode()
