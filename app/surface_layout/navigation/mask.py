"""The mask that leaves the robot's own bonnet or bumper out of a frame."""

from functools import lru_cache

import numpy as np

from surface_layout.core.arrays import Bools, Bytes
from surface_layout.core.photo import Decoding, Photo, read_photo
from surface_layout.core.resampling import Size, have_one_shape, resize
from surface_layout.errors import OptionError, PhotoError


def read_mask(content: bytes, photo: Photo, size: Size, max_megapixels: float) -> Bools:
    """True where the mask image is white, at this size. On a transparent layer, any paint serves."""
    mask_size, hidden = _decode(content, size, max_megapixels)
    if not have_one_shape(mask_size, photo.size):
        raise OptionError(f"mask: it is {mask_size[0]}x{mask_size[1]}, another aspect ratio than the photo's.")
    if hidden.mean() > 2 / 3:
        raise OptionError("mask: it hides most of the photo. Paint the robot white and the rest black.")
    return hidden


@lru_cache(maxsize=2)  # a stream sends the same one with every frame
def _decode(content: bytes, size: Size, max_megapixels: float) -> tuple[Size, Bools]:
    try:
        mask = read_photo(content, Decoding(max_megapixels, behind="black"))
    except PhotoError as error:
        raise type(error)(f"mask: {error}") from None
    grey = mask.rgb.max(axis=2)
    if not grey.any():  # black paint on a transparent layer; or a plain black mask, which hides nothing
        painted = 255 - read_photo(content, Decoding(max_megapixels)).rgb.max(axis=2)
        grey = grey if painted.all() else painted
    white: Bytes = (grey > grey.max() / 2).astype(np.uint8) * np.uint8(255)  # a mask of 0 and 1 serves too
    return mask.size, resize(white, size) > 0
