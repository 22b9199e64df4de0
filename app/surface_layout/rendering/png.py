"""PNG encoding. A reply holds eleven PNGs, and with zlib they would cost as much as the whole method."""

import struct

import numpy as np
from isal import isal_zlib

from surface_layout.core.arrays import Bytes

_GREY, _RGB, _PALETTE = 0, 2, 3
_FILTER_UP = 2


def encode_png(pixels: Bytes, palette: Bytes | None = None) -> bytes:
    """(h, w) grey, (h, w, 3) RGB, or (h, w) indices into an (n, 3) palette."""
    height, width = pixels.shape[:2]
    rows = pixels.reshape(height, -1)
    filtered = np.empty((height, rows.shape[1] + 1), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    colour_type = _PALETTE if palette is not None else _RGB if pixels.ndim == 3 else _GREY
    return b"".join(
        [
            b"\x89PNG\r\n\x1a\n",
            _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, colour_type, 0, 0, 0)),
            b"" if palette is None else _chunk(b"PLTE", palette.tobytes()),
            _chunk(b"IDAT", isal_zlib.compress(filtered.data, 1)),
            _chunk(b"IEND", b""),
        ]
    )


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", isal_zlib.crc32(kind + content))
