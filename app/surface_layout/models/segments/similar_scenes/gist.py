"""Oliva and Torralba's GIST, with a coarse colour layout: a photo as 560 bytes that compare by distance."""

from functools import cache

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.resampling import resize

SCALES, ORIENTATIONS, GRID = 4, 8, 4
_TEXTURE_LENGTH = SCALES * ORIENTATIONS * GRID * GRID
LENGTH = _TEXTURE_LENGTH + 3 * GRID * GRID
_SIDE, _MARGIN = 80, 8
_PADDED = _SIDE + 2 * _MARGIN
# These put the bytes to good use, and give structure about twice the weight of colour, as Hays and Efros do.
_TEXTURE_GAIN, _COLOUR_GAIN = 330.0, np.array([1.0, 3.0, 3.0])


@cache
def _gabors() -> Floats:
    """(32, side, side, 2): transfer functions, repeated for the real and the imaginary part."""
    fy, fx = np.meshgrid(np.fft.fftfreq(_PADDED), np.fft.fftfreq(_PADDED), indexing="ij")
    peak = 0.3 / 1.85 ** np.arange(SCALES).reshape(-1, 1, 1, 1)
    direction = np.pi / ORIENTATIONS * np.arange(ORIENTATIONS).reshape(-1, 1, 1)
    turn = (np.arctan2(fy, fx) - direction + np.pi) % (2 * np.pi) - np.pi
    bank = np.exp(-3.5 * (np.hypot(fx, fy) / peak - 1) ** 2 - 2 * np.pi * turn**2)
    bank = np.where(bank < 1e-6, 0, bank).reshape(-1, _PADDED, _PADDED, 1)
    return np.ascontiguousarray(bank.repeat(2, axis=3), np.float32)


def describe(rgb: Bytes) -> Bytes:
    small = resize(rgb, (_SIDE, _SIDE))
    grey = np.pad(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), _MARGIN, "symmetric")
    # Light and contrast are evened out locally, so that the filters answer to structure.
    level = np.log1p(grey.astype(np.float32) + 8)
    level -= cv2.GaussianBlur(level, (0, 0), 5)
    level /= 0.2 + np.sqrt(cv2.GaussianBlur(level * level, (0, 0), 5))
    spectrum = cv2.dft(level / level.size, flags=cv2.DFT_COMPLEX_OUTPUT)
    responses = np.stack([cv2.dft(spectrum * gabor, flags=cv2.DFT_INVERSE) for gabor in _gabors()])
    energy = np.abs(responses.view(np.complex64)[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN, 0])
    cells = np.eye(GRID, dtype=np.float32).repeat(_SIDE // GRID, axis=1) / (_SIDE // GRID)
    texture = np.sqrt(cells @ energy @ cells.T) * _TEXTURE_GAIN

    lab = cv2.resize(cv2.cvtColor(small, cv2.COLOR_RGB2Lab), (GRID, GRID), interpolation=cv2.INTER_AREA)
    colour = 128 + (lab - 128.0) * _COLOUR_GAIN
    return np.concatenate([texture.ravel(), colour.ravel()]).round().clip(0, 255).astype(np.uint8)


def mirrored(descriptor: Bytes) -> Bytes:
    """The descriptor of the photo's mirror image."""
    texture = descriptor[:_TEXTURE_LENGTH].reshape(SCALES, ORIENTATIONS, GRID, GRID)
    colour = descriptor[_TEXTURE_LENGTH:].reshape(GRID, GRID, 3)
    return np.concatenate([texture[:, -np.arange(ORIENTATIONS), :, ::-1].ravel(), colour[:, ::-1].ravel()])
