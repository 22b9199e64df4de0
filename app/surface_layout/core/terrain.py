"""The kinds of ground. In the label image `terrain`, 0 is not ground and these follow from 1."""

from typing import Literal, get_args

Terrain = Literal["floor", "road", "pavement", "grass", "unpaved"]
TERRAINS: tuple[Terrain, ...] = get_args(Terrain)
