"""The photo with its layout drawn on it: Figure 2's colours and marks, and Figure 24's contours."""

from collections.abc import Sequence

import cv2
import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import Label
from surface_layout.core.layout import Maps
from surface_layout.core.resampling import Size, resize
from surface_layout.navigation.contours import Contour
from surface_layout.rendering.palettes import CONTOUR_COLOURS, PALETTES

_MARKS_ALONG = 18  # the longer side
_ARROW = [np.array([(1, 0), (-1, 0)]), np.array([(-0.3, -0.6), (-1, 0), (-0.3, 0.6)])]
_TURN = np.linspace(0, 2 * np.pi, 17)
# Strokes in a unit box, by label id.
_MARKS: dict[int, list[np.ndarray]] = {
    Label.LEFT: _ARROW,
    Label.CENTER: [stroke[:, ::-1] for stroke in _ARROW],
    Label.RIGHT: [-stroke for stroke in _ARROW],
    Label.POROUS: [0.75 * np.column_stack([np.cos(_TURN), np.sin(_TURN)])],
    Label.SOLID: [np.array([(-0.7, -0.7), (0.7, 0.7)]), np.array([(-0.7, 0.7), (0.7, -0.7)])],
}


def draw_overlay(rgb: Bytes, photo_size: Size, maps: Maps, contours: Sequence[Contour]) -> Bytes:
    """At the size of the maps."""
    grey = cv2.cvtColor(cv2.cvtColor(resize(rgb, maps.size), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    picture = np.asarray(cv2.addWeighted(grey, 0.55, PALETTES["main"].take(maps.main, axis=0), 0.5, 0), np.uint8)
    step = max(12, max(maps.size) // _MARKS_ALONG)
    thickness = max(1, round(step / 24))
    for contour in reversed(contours):
        line = (contour.boundary + (0.5, 0)) * np.divide(maps.size, photo_size) - 0.5
        _stroke(picture, [line], CONTOUR_COLOURS[contour.level], thickness)

    strokes = []
    reach = step // 4
    for y in range(step // 2, maps.size[1] - reach, step):
        for x in range(step // 2, maps.size[0] - reach, step):
            label = int(maps.full[y, x])
            if label in _MARKS and (maps.full[y - reach : y + reach, x - reach : x + reach] == label).mean() > 0.6:
                strokes += [stroke * reach + (x, y) for stroke in _MARKS[label]]
    _stroke(picture, strokes, (255, 255, 255), thickness)
    return picture


def _stroke(picture: Bytes, lines: Sequence[Floats], colour: tuple[int, int, int], thickness: int) -> None:
    """With a dark edge, to show on any background."""
    points = [line.round().astype(np.int32) for line in lines]
    cv2.polylines(picture, points, False, (0, 0, 0), thickness + 2, cv2.LINE_AA)
    cv2.polylines(picture, points, False, colour, thickness, cv2.LINE_AA)
