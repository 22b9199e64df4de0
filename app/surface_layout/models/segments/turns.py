"""Outdoors, a wall whose lines show it to be turned is not "center".

The classifiers learn facing from labels that leave the walls from 20 to 35° open, and they call those center. People
call them turned. Indoors too many lines belong to things that stand before the wall, so there the classifiers decide.
"""

import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.classes import Surface
from surface_layout.core.terrain import TERRAINS
from surface_layout.geometry.focal_length import estimate_focal_length
from surface_layout.geometry.wall_votes import spread_votes
from surface_layout.models.segments.cues.walls import votes_on_walls
from surface_layout.models.segments.measurements import Measurements

_TURNED_ABOVE = 20.5  # degrees
_LEAD = (0.1, 0.6)  # of a side over center, as a share of the votes: from none of center's confidence to all of it


def turn_walls(surfaces: Floats, measured: Measurements) -> None:
    """Move confidence from center to left or right, in place."""
    if not measured.network or measured.network.terrain is None:
        return
    outdoors = 1 - measured.network.terrain[TERRAINS.index("floor")].mean()
    votes = votes_on_walls(measured, estimate_focal_length(measured.points), (_TURNED_ABOVE, _TURNED_ABOVE))
    left, center, right, total = spread_votes(np.array([*votes[:3], votes.sum(axis=0)]), 1.5)
    leads = measured.superpixels.grid_sums((np.array([left, right]) - center) / (total + 5e-5))
    leads /= measured.superpixels.area[:, None]
    share = outdoors * np.interp(leads.max(axis=1), _LEAD, (0, 1))
    shares = (share * (leads.argmax(axis=1) == [[0], [1]])).astype(np.float32)
    to_left, to_right = shares.take(measured.superpixels.index, axis=1) * surfaces[Surface.CENTER]
    surfaces[Surface.LEFT] += to_left
    surfaces[Surface.RIGHT] += to_right
    surfaces[Surface.CENTER] -= to_left + to_right
