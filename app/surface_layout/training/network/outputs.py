"""The named outputs that every network ends in."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from surface_layout.core.terrain import TERRAINS

KINDS = len(TERRAINS) + 2  # and then a furniture top, against water or stairs


def enlarge(maps: Tensor, factor: float = 2.0) -> Tensor:
    return functional.interpolate(maps, scale_factor=factor, mode="bilinear")


def split_kinds(kinds: Tensor) -> Sequence[Tensor]:
    """Into terrain and furniture."""
    return torch.split(kinds, [len(TERRAINS), 2], dim=1)


def named_outputs(scores: Tensor, kinds: Tensor, horizon: Tensor) -> dict[str, Tensor]:
    """At 1/2, 1/4 and 1/16 of the view. `below_horizon` is each place's distance below it, and its log error."""
    terrain, furniture = split_kinds(kinds)
    distance, log_error = horizon.float().split([1, 1], dim=1)
    below = torch.cat([0.2 * distance, -5 * torch.sigmoid(-0.3 * log_error)], dim=1)
    return {"scores": scores, "terrain": terrain, "furniture": furniture, "below_horizon": below}
