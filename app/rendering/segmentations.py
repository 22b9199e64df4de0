"""The individual segmentations as pictures (Figure 7)."""

import numpy as np

from app.rendering.png import encode_png
from app.vision.layout import Layout

_COLOURS = np.random.default_rng(0).integers(40, 256, (256, 3), np.uint8)


def segmentation_pngs(layout: Layout) -> list[bytes]:
    assert layout.segmentations is not None and layout.superpixels is not None
    return [encode_png((one % 256).astype(np.uint8).take(layout.superpixels), _COLOURS) for one in layout.segmentations]
