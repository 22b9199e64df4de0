"""Label codes, and what each one says about the true class."""

import numpy as np

from surface_layout.core.classes import PLANAR, VERTICAL, Label, Surface
from surface_layout.core.terrain import TERRAINS

# Codes 1 to 7 are the label ids, but code 1 is only the support that can be driven on.
UNLABELLED = 0
GROUND, LEFT, CENTER, RIGHT, POROUS, SOLID, SKY = map(int, Label)
ANY_PLANAR, ANY_VERTICAL, OTHER_SUPPORT, NOT_GROUND = range(SKY + 1, SKY + 5)

_CODES: dict[str, tuple[Surface, ...]] = {
    "unlabelled": tuple(Surface),
    "support": (Surface.GROUND,),
    "left": (Surface.LEFT,),
    "center": (Surface.CENTER,),
    "right": (Surface.RIGHT,),
    "porous": (Surface.POROUS,),
    "solid": (Surface.SOLID,),
    "sky": (Surface.SKY,),
    "planar": PLANAR,
    "vertical": VERTICAL,
    "not_navigable": (Surface.OTHER_SUPPORT,),
    "not_ground": tuple(surface for surface in Surface if surface != Surface.GROUND),
}
NAMES = tuple(_CODES)
COUNT = len(NAMES)

# ALLOWS[code, surface]: could a pixel with this code be of this class?
ALLOWS = np.array([[surface in allowed for surface in Surface] for allowed in _CODES.values()])

# The codes of a terrain image: unknown, each terrain, a way of any kind, and open country.
_TERRAIN_CODES = ((), *((name,) for name in TERRAINS), ("road", "pavement", "unpaved"), ("grass", "unpaved"))
TERRAIN_ALLOWS = np.array([[name in allowed for name in TERRAINS] for allowed in _TERRAIN_CODES])
FLOOR = _TERRAIN_CODES.index(("floor",))

# The code of the same pixel in the mirrored photo.
MIRRORED = np.arange(COUNT, dtype=np.uint8)
MIRRORED[[LEFT, RIGHT]] = RIGHT, LEFT


def settled_in(group: tuple[Surface, ...]) -> np.ndarray:
    """(COUNT,) bool: the codes that say for certain that the class is one of this group."""
    return np.asarray(ALLOWS[:, list(group)].sum(axis=1) == ALLOWS.sum(axis=1))
