"""What a caller may pass as a photo or a calibration, as bytes to send."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Picture = bytes | str | os.PathLike[str] | NDArray[np.uint8]
Calibration = bytes | str | os.PathLike[str] | Mapping[str, Any]


def picture_bytes(picture: Picture) -> bytes:
    """Encoded bytes, a path, or an RGB array, which travels losslessly so that its result is the library's."""
    if isinstance(picture, np.ndarray):
        content = io.BytesIO()
        # Uncompressed is quicker than any compression until the network becomes the slow part.
        Image.fromarray(picture).save(
            content, "BMP" if picture.size < 2**23 and picture.shape[2:] != (4,) else "PNG", compress_level=1
        )
        return content.getvalue()
    return picture if isinstance(picture, bytes) else Path(picture).read_bytes()


def calibration_bytes(camera: Calibration) -> bytes:
    """A file's bytes or path, or the fields of a CameraInfo."""
    return json.dumps(camera).encode() if isinstance(camera, Mapping) else picture_bytes(camera)
