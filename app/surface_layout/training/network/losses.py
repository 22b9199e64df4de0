"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from surface_layout.core.classes import PLANAR, SUPPORT, VERTICAL, Surface
from surface_layout.core.limits import FREE_LEVEL
from surface_layout.training.network.outputs import split_kinds

# Mistakes between these groups count twice: they decide where a robot may drive.
_GROUPS = ((Surface.GROUND,), (Surface.OTHER_SUPPORT,), VERTICAL, (Surface.SKY,))
_SLACK = 0.001  # of probability that each class may keep against its label
_HOLD = 0.3  # the weight of the scores' drift, where there is no label
_EDGE_ROWS, _EDGE_WEIGHT = 5, 8  # on each side of the edge of labelled ground
_SAMPLE_SHARE, _SAMPLE_FACING = 1 / 3, 2 / 3  # of the aim, beside the large teacher's answer
_PLANAR, _SUPPORT = (slice(min(group), max(group) + 1) for group in (PLANAR, SUPPORT))
_IN_GROUP = torch.tensor([[surface in group for surface in Surface] for group in _GROUPS]).float()


def total_loss(outputs: dict[str, Tensor], targets: dict[str, Tensor], *, from_teacher: bool = False) -> Tensor:
    """`targets` has the fields of a View, with the channels first."""
    return _class_loss(outputs, *_given(targets), from_teacher=from_teacher) + _horizon_loss(outputs, targets)


def distillation_loss(outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
    """The outputs named `teacher_…` are the large teacher's for the same views, and are most of the aim.

    The samples have more say in facing, which their pipeline measured from vanishing points.
    """
    (large, terrain, furniture), (given, given_kinds) = _likely(outputs, "teacher_"), _given(targets)
    surfaces = large.lerp(given, _SAMPLE_SHARE)
    facing = large[:, _PLANAR].lerp(given[:, _PLANAR], _SAMPLE_FACING) + 1e-6
    surfaces[:, _PLANAR] = facing * (surfaces[:, _PLANAR].sum(dim=1, keepdim=True) / facing.sum(dim=1, keepdim=True))
    kinds = _kinds(large, terrain, furniture).lerp(given_kinds, _SAMPLE_SHARE)
    return _class_loss(outputs, surfaces, kinds, from_teacher=True) + _horizon_loss(outputs, targets)


def holding_loss(outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
    """For fine-tuning. The teacher is the base model, and its answers are the aim wherever the labels allow them.

    So little is learned from a pixel that was right already, and the model does not grow bolder everywhere.
    """
    possible, possible_kinds = _given(targets)
    surfaces, terrain, furniture = map(
        _least_change, _likely(outputs, "teacher_"), (possible, *split_kinds(possible_kinds)), strict=True
    )
    horizon_drift = functional.mse_loss(outputs["below_horizon"], outputs["teacher_below_horizon"])
    # Probabilities hardly show that an unlikely class is gaining, until it wins on some other photo. Scores do.
    change = _thinned(outputs["scores"]) - _thinned(outputs["teacher_scores"])
    score_drift = (change.var(dim=1) * (possible.amax(dim=1) == 0)).mean()
    return (
        _class_loss(outputs, surfaces, _kinds(surfaces, terrain, furniture), from_teacher=True)
        + _EDGE_WEIGHT * _edge_loss(outputs["scores"].float().contiguous(), targets["surfaces"].contiguous() / 255)
        + _HOLD * score_drift
        + horizon_drift
    )


def _thinned(maps: Tensor) -> Tensor:
    """Neighbouring pixels say much the same, so every third one across and down will do.

    An odd stride meets each place in the cells that the network unfolds.
    """
    return maps[..., ::3, ::3].float().contiguous()


def _likely(outputs: dict[str, Tensor], prefix: str = "") -> list[Tensor]:
    return [_thinned(outputs[prefix + name]).softmax(dim=1) for name in ("scores", "terrain", "furniture")]


def _given(targets: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    return _thinned(targets["surfaces"]) / 255, _thinned(targets["kinds"]) / 255


def _class_loss(outputs: dict[str, Tensor], surfaces: Tensor, kinds: Tensor, *, from_teacher: bool) -> Tensor:
    """`surfaces` and `kinds` are the aims, thinned."""
    surprise = _cross_entropy if from_teacher else _partial_label_loss
    (likely, terrain, furniture), (terrain_aim, furniture_aim) = _likely(outputs), split_kinds(kinds)
    return (
        surprise(likely, surfaces)
        + group_loss(likely, surfaces, from_teacher=from_teacher)
        + 0.7 * surprise(terrain, terrain_aim)
        + surprise(furniture, furniture_aim)
    )


def _kinds(surfaces: Tensor, terrain: Tensor, furniture: Tensor) -> Tensor:
    """As in a View: each kind counts as far as there is support of its sort."""
    ground, other = surfaces[:, _SUPPORT, ::2, ::2].split([1, 1], dim=1)
    return torch.cat([terrain * ground, furniture * other], dim=1)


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
    groups = _IN_GROUP.to(likely.device, non_blocking=True)
    surprise = _cross_entropy if from_teacher else _partial_label_loss
    return surprise(groups @ likely.flatten(2), (groups @ surfaces.flatten(2)).clamp(max=1))


def _cross_entropy(likely: Tensor, teacher: Tensor) -> Tensor:
    return -(teacher * (likely + 1e-6).log()).sum(dim=1).mean()


def _partial_label_loss(likely: Tensor, possible: Tensor) -> Tensor:
    """Minus the log of the probability of all classes that a label allows."""
    known = possible.amax(dim=1)
    return -(known * ((likely * possible).sum(dim=1) / (known + 1e-6) + 1e-6).log()).mean()


def _horizon_loss(outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
    """Laplace likelihood, so that the network also learns how sure it is."""
    predicted, below = outputs["below_horizon"], targets["below_horizon"]
    error = (predicted[:, 0] - below.nan_to_num()).abs()
    return 0.1 * ((error * (-predicted[:, 1]).exp() + predicted[:, 1] + 5) * below.isfinite()).mean()
