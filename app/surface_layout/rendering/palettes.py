"""The paper's green, red and blue, in shades that stay apart for colour-blind viewers."""

import numpy as np

_NONE, _SUPPORT, _VERTICAL, _SKY = (0, 0, 0), (0, 158, 115), (213, 74, 0), (86, 180, 233)
_LEFT, _RIGHT, _POROUS, _SOLID = (240, 228, 66), (204, 121, 167), (110, 60, 20), (60, 40, 140)

# By label id.
PALETTES = {
    "main": np.array([_NONE, _SUPPORT, _VERTICAL, _SKY], np.uint8),
    "full": np.array([_NONE, _SUPPORT, _LEFT, _VERTICAL, _RIGHT, _POROUS, _SOLID, _SKY], np.uint8),
    "terrain": np.array([_NONE, _SKY, (120, 120, 120), _LEFT, _SUPPORT, _POROUS], np.uint8),
}
CONTOUR_COLOURS = {0.75: (60, 255, 60), 0.5: (40, 80, 255), 0.25: (255, 30, 30)}
