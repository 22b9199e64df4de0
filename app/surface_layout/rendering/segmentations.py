"""The individual segmentations as pictures (Figure 7)."""

import numpy as np

from surface_layout.core.arrays import Bytes, Ints

SEGMENT_PALETTE = np.random.default_rng(0).integers(40, 256, (256, 3), np.uint8)


def draw_segmentations(segmentations: Ints, superpixels: Ints) -> list[Bytes]:
    """Indices into SEGMENT_PALETTE."""
    return [(one % len(SEGMENT_PALETTE)).astype(np.uint8).take(superpixels) for one in segmentations]
