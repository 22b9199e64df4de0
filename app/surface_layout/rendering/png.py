"""PNG encoding. A reply holds eleven PNGs, and with zlib they would cost as much as the whole method."""

import struct
from collections.abc import Iterable

import cv2
import numpy as np
from isal import isal_zlib

from surface_layout.core.arrays import Bytes
from surface_layout.core.resampling import Size, size_of

_PALETTE, _BY_CHANNELS = 3, {1: 0, 3: 2, 4: 6}  # PNG's colour types
_FILTER_UP = 2
_STRIP_BYTES = 2**20


def encode_png(pixels: Bytes, palette: Bytes | None = None) -> bytes:
    """(h, w) grey, (h, w, 3) RGB, or (h, w) indices into an (n, 3) palette."""
    colour_type = _PALETTE if palette is not None else _BY_CHANNELS[pixels[0, 0].size]
    before = b"" if palette is None else _chunk(b"PLTE", palette.tobytes())
    return _encode(size_of(pixels), colour_type, before, (pixels[rows] for rows in _strips(pixels)))


def encode_cutout(rgb: Bytes, opacity: Bytes, profile: bytes | None) -> bytes:
    """RGBA. What is wholly transparent is black, so that it costs no bytes and cannot be brought back."""

    def rgba(rows: slice) -> Bytes:
        pixels = cv2.cvtColor(rgb[rows], cv2.COLOR_RGB2RGBA)
        pixels[..., 3] = opacity[rows]
        return np.asarray(cv2.copyTo(pixels, opacity[rows]))

    before = _chunk(b"iCCP", b"photo\0\0" + isal_zlib.compress(profile)) if profile else b""
    return _encode(size_of(rgb), _BY_CHANNELS[4], before, map(rgba, _strips(rgb)))


def _strips(pixels: Bytes) -> list[slice]:
    step = max(1, _STRIP_BYTES // pixels[0].size)
    return [slice(top, top + step) for top in range(0, len(pixels), step)]


def _encode(size: Size, colour_type: int, before: bytes, strips: Iterable[Bytes]) -> bytes:
    parts = [b"\x89PNG\r\n\x1a\n", _chunk(b"IHDR", struct.pack(">IIBBBBB", *size, 8, colour_type, 0, 0, 0)), before]
    compressor, above = isal_zlib.compressobj(1), np.zeros(1, np.uint8)
    for rows in (strip.reshape(len(strip), -1) for strip in strips):
        filtered = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
        filtered[:, 0], filtered[0, 1:], above = _FILTER_UP, rows[0] - above, rows[-1]
        np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
        parts.append(_chunk(b"IDAT", compressor.compress(filtered.data)))
    return b"".join([*parts, _chunk(b"IDAT", compressor.flush()), _chunk(b"IEND", b"")])


def _chunk(kind: bytes, content: bytes) -> bytes:
    return (
        struct.pack(">I", len(content))
        + kind
        + content
        + struct.pack(">I", isal_zlib.crc32(content, isal_zlib.crc32(kind)))
    )
