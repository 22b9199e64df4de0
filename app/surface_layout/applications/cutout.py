"""A mask at the photo's full size, whose edges follow the photo's own.

After Liba et al., "Sky Optimization" (2020): doubtful pixels are classified by the colours of sure ones nearby, and a
confidence-weighted guided filter carries the result to the full size.
"""

from collections.abc import Collection

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats, kernel
from surface_layout.core.classes import Surface
from surface_layout.core.layout import Layout
from surface_layout.core.resampling import resize, size_of, size_with_area

_PIXELS = 480 * 360  # all but the last step work at this size
_CELL, _BIN = 40, 16  # of the local colour histograms: pixels, and levels of luma. Chroma's bins are half as wide
_RADIUS, _SMOOTHING = 3, 2e-4  # of the guided filter
_GAIN = 3.0  # the filter leaves soft edges, and a mask should be opaque wherever the answer is clear
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def cut_out(layout: Layout, reduced: Bytes, whole: Bytes, kept: Collection[Surface]) -> Bytes:
    """The opacity of the kept classes, for the pixels `whole`. `reduced` is the same photo at any smaller size."""
    small = resize(reduced, size_with_area(size_of(reduced), min(_PIXELS, reduced.size // 3)))
    inside, sky = (
        cv2.resize(layout.surfaces[sorted(group)].sum(axis=0), size_of(small)) for group in (kept, [Surface.SKY])
    )
    # Colour says much about what is sky, and little about what is floor. The weights are from held-out photos.
    twigs_are_kept, sky_is_kept = Surface.POROUS in kept, Surface.SKY in kept
    near_sky = cv2.dilate(sky, np.ones((31, 31), np.uint8)) * (twigs_are_kept != sky_is_kept)
    inside = _by_local_colours(small, np.asarray(inside, np.float32), trust=0.15 + 0.55 * near_sky)
    fit = _guided_filter(small, inside)
    # Twigs and wires are too thin for the model and for the filter, but they are darker than the sky around them.
    luma = cv2.morphologyEx(small @ _LUMA, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    fields = np.dstack([fit, 1 / np.maximum(luma, 40), np.clip(2 * near_sky - 0.5, 0, 1)]).astype(np.float32)
    return _enlarge(whole, fields, twigs_are_kept)


def _by_local_colours(rgb: Bytes, inside: Floats, trust: Floats) -> Floats:
    """Bayes's rule, with each side's colours counted around each pixel. Only sure pixels are counted."""
    height, width = inside.shape
    luma, red, blue = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    chroma = (np.clip((one.astype(np.intp) - 80) // (_BIN // 2), 0, 11) for one in (red, blue))
    shape = (height // _CELL + 1, width // _CELL + 1, 256 // _BIN, 12, 12)
    rows, columns = np.ogrid[:height, :width]
    cell = np.ravel_multi_index((rows // _CELL, columns // _CELL, luma // _BIN, *chroma), shape)
    densities = []
    for share in (inside, 1 - inside):
        is_sure = cv2.erode(share, np.ones((5, 5), np.uint8)) > 0.85
        counts = np.bincount(cell[is_sure], minlength=np.prod(shape)).astype(np.float32).reshape(shape)
        for reach in (3, 3, 1.5, 1.25, 1.25):  # blurs the first axis and moves it last, five times over
            steps = np.arange(len(counts), dtype=np.float32)
            counts = np.tensordot(counts, np.maximum(reach - np.abs(steps - steps[:, None]), 0) / reach**2, (0, 0))
        # With nothing sure nearby, every colour is a little likely.
        densities.append(((counts + 0.002) / (counts.sum(axis=(2, 3, 4), keepdims=True) + 1)).ravel()[cell])
    evidence = np.log(densities[0] / densities[1]).clip(-3, 3)
    odds = (1 / (1 - inside.clip(0.002, 0.998)) - 1) * np.exp(trust * evidence)
    return odds / (1 + odds)


def _guided_filter(rgb: Bytes, inside: Floats) -> Floats:
    """(h, w, 4): around each pixel, the linear function of colour that best gives `inside`. Sure pixels count more."""
    weight = (2 * inside - 1) ** 2 + np.float32(0.02)
    total = cv2.blur(weight, (2 * _RADIUS + 1,) * 2)

    def mean(plane: Floats) -> Floats:
        return np.asarray(cv2.blur(plane * weight, (2 * _RADIUS + 1,) * 2) / total)

    planes = [*(one.astype(np.float32) / 255 for one in cv2.split(rgb)), inside]
    means = [mean(plane) for plane in planes]
    (rr, rg, rb, rp), (gg, gb, gp), (bb, bp) = (
        [mean(planes[i] * planes[j]) - means[i] * means[j] + _SMOOTHING * (i == j) for j in range(i, 4)]
        for i in range(3)
    )
    # Cramer's rule: NumPy's solver takes ten times as long over so many small systems.
    first, mixed = (gg * bb - gb * gb, gb * rb - rg * bb, rg * gb - gg * rb), rb * rg - rr * gb
    adjugate = first, (first[1], rr * bb - rb * rb, mixed), (first[2], mixed, rr * gg - rg * rg)
    determinant = rr * first[0] + rg * first[1] + rb * first[2]
    slopes = [(row[0] * rp + row[1] * gp + row[2] * bp) / determinant for row in adjugate]
    offset = means[3] - sum(slope * colour for slope, colour in zip(slopes, means, strict=False))
    return np.asarray(cv2.blur(np.dstack([*(slope / 255 for slope in slopes), offset]), (2 * _RADIUS + 1,) * 2))


@kernel
def _enlarge(rgb: Bytes, fields: Floats, twigs_are_kept: bool) -> Bytes:
    """Interpolates `fields` bilinearly: four of the filter, 1 / the sky's luma, and how far twigs are looked for."""
    (height, width, _), (rows, columns, count) = rgb.shape, fields.shape
    one, half = np.float32(1), np.float32(0.5)
    across = np.minimum(np.maximum((np.arange(width) + 0.5) * columns / width - 0.5, 0), columns - 1)
    left = np.minimum(across.astype(np.int32), columns - 2)
    share = (across - left).astype(np.float32)
    opacity, wide, widened = np.empty((height, width), np.uint8), np.empty((2, count, width), np.float32), -1
    for y in range(height):
        down = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        top = min(int(down), rows - 2)
        if top != widened:
            for k in range(count):
                for x in range(width):
                    for row in range(2):
                        near = fields[top + row, left[x], k]
                        wide[row, k, x] = near + share[x] * (fields[top + row, left[x] + 1, k] - near)
            wide[1] -= wide[0]
            widened = top
        base, step, part, pixels, out = wide[0], wide[1], np.float32(down - top), rgb[y].ravel(), opacity[y]
        for x in range(width):
            red, green, blue = np.float32(pixels[3 * x]), np.float32(pixels[3 * x + 1]), np.float32(pixels[3 * x + 2])
            value = (base[0, x] + part * step[0, x]) * red + (base[1, x] + part * step[1, x]) * green
            value += (base[2, x] + part * step[2, x]) * blue + base[3, x] + part * step[3, x]
            value = min(max((value - half) * np.float32(_GAIN) + half, one - one), one)
            light = (_LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue) * (base[4, x] + part * step[4, x])
            twig = min(max((np.float32(0.82) - light) * np.float32(5), one - one), one) * (
                base[5, x] + part * step[5, x]
            )
            out[x] = (value + twig * (np.float32(twigs_are_kept) - value)) * np.float32(255) + half
    return opacity
