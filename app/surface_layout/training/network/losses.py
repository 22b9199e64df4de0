"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from surface_layout.core.classes import SUPPORT, VERTICAL, Surface
from surface_layout.core.limits import FREE_LEVEL
from surface_layout.core.terrain import TERRAINS

# Mistakes between these groups count twice: they decide where a robot may drive.
_GROUPS = ((Surface.GROUND,), (Surface.OTHER_SUPPORT,), VERTICAL, (Surface.SKY,))
_SLACK = 0.001  # of probability that each class may keep against its label
_HOLD = 0.3  # the weight of the scores' drift, where there is no label
_EDGE_ROWS, _EDGE_WEIGHT = 5, 8  # on each side of the edge of labelled ground
_IN_GROUP = torch.tensor([[surface in group for surface in Surface] for group in _GROUPS]).float()


def total_loss(outputs: dict[str, Tensor], targets: dict[str, Tensor], *, from_teacher: bool = False) -> Tensor:
    """`targets` has the fields of a View, with the channels first."""
    surprise = _cross_entropy if from_teacher else _partial_label_loss
    # Neighbouring pixels say much the same, so every third one across and down will do. An odd stride meets each
    # place in the cells that the network unfolds.
    likely, terrain, furniture = (
        outputs[name][..., ::3, ::3].float().contiguous().softmax(dim=1) for name in ("scores", "terrain", "furniture")
    )
    surfaces, kinds = (targets[name][..., ::3, ::3].contiguous() / 255 for name in ("surfaces", "kinds"))
    return (
        surprise(likely, surfaces)
        + group_loss(likely, surfaces, from_teacher=from_teacher)
        + 0.7 * surprise(terrain, kinds[:, : len(TERRAINS)])
        + surprise(furniture, kinds[:, len(TERRAINS) :])
        + 0.1 * _horizon_loss(outputs["below_horizon"], targets["below_horizon"])
    )


def holding_loss(outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
    """For fine-tuning. The outputs named `old_…` are the base model's, and are the aim wherever the labels allow them.

    So little is learned from a pixel that was right already, and the model does not grow bolder everywhere.
    """
    possible, possible_kinds = targets["surfaces"] / 255, targets["kinds"] / 255
    old = {name: outputs[f"old_{name}"].float().softmax(dim=1) for name in ("scores", "terrain", "furniture")}
    surfaces = _least_change(old["scores"], possible)
    terrain = _least_change(old["terrain"], possible_kinds[:, : len(TERRAINS)])
    furniture = _least_change(old["furniture"], possible_kinds[:, len(TERRAINS) :])
    ground, other = functional.avg_pool2d(surfaces[:, list(SUPPORT)], 2).split([1, 1], dim=1)
    kinds = torch.cat([terrain * ground, furniture * other], dim=1)
    aims = {"surfaces": 255 * surfaces, "kinds": 255 * kinds, "below_horizon": targets["below_horizon"] * torch.nan}
    horizon_drift = functional.mse_loss(outputs["below_horizon"], outputs["old_below_horizon"])
    # Probabilities hardly show that an unlikely class is gaining, until it wins on some other photo. Scores do.
    change = (outputs["scores"].float() - outputs["old_scores"])[..., ::3, ::3]
    score_drift = (change.var(dim=1) * (possible[..., ::3, ::3].amax(dim=1) == 0)).mean()
    return (
        total_loss(outputs, aims, from_teacher=True)
        + _EDGE_WEIGHT * _edge_loss(outputs["scores"].float(), possible)
        + _HOLD * score_drift
        + horizon_drift
    )


def _edge_loss(scores: Tensor, possible: Tensor) -> Tensor:
    """Ground is free only if it is sure, so doubt at its edge blocks a band along every wall.

    Ground outweighs the rest by the odds at which it is free. So free ground ends at the edge itself.
    """
    lead = possible[:, :1] - possible[:, 1:].amax(dim=1, keepdim=True)  # of ground, which is the first class
    sides = (torch.cat([lead, -lead], dim=1) > 0.5).float()
    at_edge = functional.max_pool2d(sides, (2 * _EDGE_ROWS + 1, 1), 1, (_EDGE_ROWS, 0)).amin(dim=1)
    log_odds = scores[:, 0] - scores[:, 1:].logsumexp(dim=1)
    missed, invented = sides[:, 0] * functional.softplus(-log_odds), sides[:, 1] * functional.softplus(log_odds)
    return (at_edge * (FREE_LEVEL / (1 - FREE_LEVEL) * missed + invented)).mean()


def _least_change(likely: Tensor, possible: Tensor) -> Tensor:
    """Takes from each class what it has beyond its label, or its teacher's answer, and gives that to the others."""
    most = torch.where(possible.amax(dim=1, keepdim=True) > 0, possible + _SLACK, 1)
    kept = torch.minimum(likely, most)
    room = (most - _SLACK - kept).clamp(min=1e-4) * (likely + 0.01)
    return kept + (1 - kept.sum(dim=1, keepdim=True)) * room / room.sum(dim=1, keepdim=True)


def group_loss(likely: Tensor, surfaces: Tensor, *, from_teacher: bool = False) -> Tensor:
    groups, surprise = _IN_GROUP.to(likely.device), _cross_entropy if from_teacher else _partial_label_loss
    return surprise(groups @ likely.flatten(2), (groups @ surfaces.flatten(2)).clamp(max=1))


def _cross_entropy(likely: Tensor, teacher: Tensor) -> Tensor:
    return -(teacher * (likely + 1e-6).log()).sum(dim=1).mean()


def _partial_label_loss(likely: Tensor, possible: Tensor) -> Tensor:
    """Minus the log of the probability of all classes that a label allows."""
    known = possible.amax(dim=1)
    return -(known * ((likely * possible).sum(dim=1) / (known + 1e-6) + 1e-6).log()).mean()


def _horizon_loss(predicted: Tensor, below: Tensor) -> Tensor:
    """Laplace likelihood, so that the network also learns how sure it is."""
    error = (predicted[:, 0] - below.nan_to_num()).abs()
    return ((error * (-predicted[:, 1]).exp() + predicted[:, 1] + 5) * below.isfinite()).mean()
