"""The two scans that a costmap needs: one that marks obstacles, and one that clears only ground that was seen."""

import numpy as np
from numpy.typing import NDArray

from surface_layout_client import NavigationResult

CLEARING_MARGIN_M = 0.1  # Nav2 clears the cell that a ray ends in, and cells are coarser than rays


def marking_ranges(result: NavigationResult) -> NDArray[np.float64]:
    """REP 117: +Inf is "nothing within range_max". A ray whose view ended sooner cannot say that, and is NaN."""
    to_the_limit = (result.ray_status == "clear") & (result.ranges >= result.json["scan"]["range_max"] - 1e-3)
    return np.select([result.ray_status == "obstacle", to_the_limit], [result.ranges, np.inf], np.nan)


def clearing_ranges(result: NavigationResult, clear_from_m: float) -> NDArray[np.float64]:
    """Nav2 clears every ray from one `raytrace_min_range`. A ray whose view begins beyond it must clear nothing."""
    end = result.ranges - CLEARING_MARGIN_M
    return np.where((result.ray_start <= clear_from_m) & (end > clear_from_m), end, np.nan)


def advise_on_clearing(result: NavigationResult, clear_from_m: float) -> str | None:
    """If `clear_from_m` is far from where this camera's view of the ground begins."""
    middle, most = np.nanquantile(result.ray_start, [0.5, 0.8])
    if middle <= clear_from_m <= 2 * most + 0.1:
        return None
    effect = "Most rays clear nothing" if middle > clear_from_m else "Ground that is seen nearby is not cleared"
    return f"{effect}. Set clear_from_m and Nav2's raytrace_min_range to {most + 0.01:.2f}."
